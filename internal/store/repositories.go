package store

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/task"
)

// Repository is a repository that an admin has added, or that was stored on first use because its organization's policy
// enables it. Its JSON tags are a storage format.
type Repository struct {
	ID int64 `json:"-"`
	// Name is "owner/repo". As on GitHub, its letter case does not matter.
	Name string `json:"name"`
	// Enabled and OptedOut are the repository's explicit on or off. With neither, it inherits from its organization. A
	// higher level can overrule them, so ask policy.Stack whether the agent may run.
	Enabled  bool `json:"enabled"`
	OptedOut bool `json:"opted_out,omitempty"`
	// MirrorID is its ID on GitHub, under which workers keep its mirror. Without one, as for a repository that an older
	// Handoff stored and that has kept its name, they use its address.
	MirrorID int64 `json:"mirror_id,omitempty"`
	// GitURL is set for plain git, and empty for a repository on GitHub.
	GitURL        string     `json:"git_url,omitempty"`
	DefaultBranch string     `json:"default_branch"`
	Rules         task.Rules `json:"rules"`
	// MCPConfiguration is Copilot's JSON in its canonical form, or empty.
	MCPConfiguration string `json:"mcp_configuration,omitempty"`
	// AdminServerURLs are the URLs in MCPConfiguration that an instance admin stored. Only these may reach private
	// addresses.
	AdminServerURLs []string `json:"admin_server_urls,omitempty"`
	// GitHubToolsets are the built-in GitHub server's optional toolsets that are switched on.
	GitHubToolsets []string        `json:"github_toolsets,omitempty"`
	Triggers       TriggerSettings `json:"triggers,omitzero"`
	// IgnoredChecks names the checks on GitHub that tasks neither wait for nor fail by.
	IgnoredChecks []string `json:"ignored_checks,omitempty"`
	// SoloReview switches off the rule that someone other than the requester approves before a merge.
	SoloReview bool         `json:"solo_review,omitempty"`
	Budgets    task.Budgets `json:"budgets,omitzero"`
	// Image is an image's name, "worker" for the worker's toolchains, or empty for the instance's choice.
	Image string `json:"image"`
	// ImageByAdmin means that an instance admin stored Image. Only then may its registry be at a private address.
	ImageByAdmin bool `json:"image_by_admin,omitempty"`
	// RootFilesystem is a directory on the workers. The repository's sandboxes see it instead of the host's programs.
	RootFilesystem string `json:"root_filesystem,omitempty"`
	// Resources limit each of its tasks, where the worker's own limits are not lower.
	Resources task.Resources `json:"resources,omitzero"`
	// EnabledAt is when Enabled or OptedOut last changed. What happened on GitHub before then starts no task.
	EnabledAt  time.Time  `json:"enabled_at"`
	Credential Credential `json:"-"`
}

// UnmarshalJSON leaves a repository that was stored before there were images on the worker's toolchains.
func (r *Repository) UnmarshalJSON(document []byte) error {
	type plain Repository
	r.Image = "worker"
	return json.Unmarshal(document, (*plain)(r))
}

// Credential lets the worker fetch from and push to a plain git remote, and download a private image.
type Credential struct {
	Token     string        `json:"token,omitempty"`
	DeployKey string        `json:"deploy_key,omitempty"`
	Image     RegistryLogin `json:"registry_login,omitzero"`
}

// ForGit returns the part that is for the git remote.
func (c Credential) ForGit() Credential { return Credential{Token: c.Token, DeployKey: c.DeployKey} }

// OnGitHub reports whether the repository has pull requests and issues.
func (r Repository) OnGitHub() bool { return r.GitURL == "" }

type repositoryRow struct {
	ID               int64
	NameKey          string
	Document         Repository `gorm:"serializer:json"`
	SealedCredential string
}

func (repositoryRow) TableName() string { return "repositories" }

func repoKey(name string) string { return strings.ToLower(name) }

func repoKeys[Name ~string](names []Name) []string {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = repoKey(string(name))
	}
	return keys
}

// credentialLabel ties an encrypted credential to its repository, so that it cannot be decrypted for another.
func credentialLabel(name string) string { return "credential of " + repoKey(name) }

// SaveRepository adds a repository, or replaces the one of the same name.
// To edit a repository, use ChangeRepository, which does not undo what others save meanwhile.
func (s *Store) SaveRepository(ctx context.Context, repo Repository) (Repository, error) {
	return s.saveRepository(ctx, repo, clause.OnConflict{Columns: []clause.Column{{Name: "name_key"}}, UpdateAll: true})
}

// AddRepository adds a repository unless one of that name exists. It returns the stored repository in either case.
func (s *Store) AddRepository(ctx context.Context, repo Repository) (Repository, error) {
	if _, err := s.saveRepository(ctx, repo, clause.OnConflict{DoNothing: true}); err != nil {
		return repo, err
	}
	return s.Repository(ctx, repo.Name)
}

// ChangeRepository edits a repository under its row's lock, so that one admin's change cannot undo another's. The
// change function must not do I/O. If it fails, nothing is stored.
func (s *Store) ChangeRepository(ctx context.Context, name string, change func(*Repository) error) (Repository, error) {
	var repo Repository
	err := s.write(ctx, func(tx *transaction) error {
		var known repositoryRow
		if err := tx.Clauses(forUpdate).Take(&known, "name_key = ?", repoKey(name)).Error; err != nil {
			return found(err)
		}
		var err error
		repo, err = s.editableCopy(known)
		if err != nil {
			return err
		}
		if err := change(&repo); err != nil {
			return err
		}
		sealed, err := s.seal(credentialLabel(name), repo.Credential)
		if err != nil {
			return err
		}
		s.auditRepository(tx, known, repo)
		changed := repositoryRow{ID: known.ID, Document: repo, SealedCredential: sealed}
		return tx.Select("document", "sealed_credential").Updates(&changed).Error
	})
	return repo, err
}

// editableCopy returns a deep copy of a row's repository, with its credential. It shares no slice with the row, so
// comparing the two for the audit log also finds a slice that was edited in place.
func (s *Store) editableCopy(row repositoryRow) (Repository, error) {
	repo := Repository{ID: row.ID}
	document, err := json.Marshal(row.Document)
	if err != nil {
		return repo, err
	}
	if err := json.Unmarshal(document, &repo); err != nil {
		return repo, err
	}
	err = s.unseal(credentialLabel(repo.Name), row.SealedCredential, &repo.Credential)
	return repo, err
}

func (s *Store) saveRepository(ctx context.Context, repo Repository, ifKnown clause.OnConflict) (Repository, error) {
	sealed, err := s.seal(credentialLabel(repo.Name), repo.Credential)
	if err != nil {
		return repo, err
	}
	row := repositoryRow{NameKey: repoKey(repo.Name), Document: repo, SealedCredential: sealed}
	err = s.write(ctx, func(tx *transaction) error {
		var known repositoryRow
		if err := tx.Clauses(forUpdate).Limit(1).Find(&known, "name_key = ?", row.NameKey).Error; err != nil {
			return err
		}
		saved := tx.Clauses(ifKnown).Create(&row)
		if saved.Error != nil || saved.RowsAffected == 0 {
			return saved.Error
		}
		s.auditRepository(tx, known, repo)
		return tx.takeName(repo.Name)
	})
	repo.ID = row.ID
	return repo, err
}

// auditRepository writes audit entries for the differences between a stored row and the repository that replaces it.
func (s *Store) auditRepository(tx *transaction, known repositoryRow, repo Repository) {
	var credential Credential
	action := "repository.added"
	if known.ID != 0 {
		action = "repository.changed"
		// A credential that cannot be decrypted stays empty here, and so is logged as changed.
		_ = s.unseal(credentialLabel(repo.Name), known.SealedCredential, &credential)
	}
	// Equal fields drop out of the comparison. EnabledAt and MirrorID are not worth logging, and budgets have their own
	// format.
	known.Document.MirrorID = repo.MirrorID
	known.Document.EnabledAt = repo.EnabledAt
	budgets := budgetChanges(known.Document.Budgets, repo.Budgets)
	known.Document.Budgets = repo.Budgets
	others := audit.Changes(known.Document, repo, "mcp_configuration", "git_url", "admin_server_urls")
	tx.auditChanges(action, repo.Scope(), strings.TrimSpace(budgets+"\n"+others))
	tx.auditChanges("repository.credential_changed", repo.Scope(),
		audit.Changes(credential, repo.Credential, "token", "deploy_key", "registry_login.password"))
}

// Repository returns one repository with its credential.
func (s *Store) Repository(ctx context.Context, name string) (Repository, error) {
	if !storable(name) {
		return Repository{}, ErrNotFound
	}
	var row repositoryRow
	if err := s.read(ctx).Take(&row, "name_key = ?", repoKey(name)).Error; err != nil {
		return Repository{}, found(err)
	}
	repo := row.repository()
	err := s.unseal(credentialLabel(name), row.SealedCredential, &repo.Credential)
	return repo, err
}

// Repositories returns every repository by name, without credentials.
func (s *Store) Repositories(ctx context.Context) ([]Repository, error) {
	rows, err := gorm.G[repositoryRow](s.reader).Order("name_key").Find(ctx)
	repos := make([]Repository, len(rows))
	for i, row := range rows {
		repos[i] = row.repository()
	}
	return repos, err
}

func (r repositoryRow) repository() Repository {
	r.Document.ID = r.ID
	return r.Document
}
