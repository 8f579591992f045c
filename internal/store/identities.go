package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
)

// ErrRenamed means that a name no longer stands for the repository that the caller has read.
var ErrRenamed = errors.New("the repository has been renamed")

// Identity says which repository on GitHub a name stands for. Read from the store, Name is in lower case.
type Identity struct {
	Name string `gorm:"column:repo_key;primaryKey"`
	// GitHubURL is the host on which GitHubID is the repository's ID.
	GitHubURL string `gorm:"column:github_url"`
	GitHubID  int64  `gorm:"column:github_id"`
}

// TableName tells gorm where identities are stored.
func (Identity) TableName() string { return "github_repositories" }

// Recollection is what the store knows of a name and an ID that GitHub has given together.
type Recollection struct {
	// NameOfID is the name that the ID is stored under, in lower case, or "".
	NameOfID string
	// IDOfName is the ID that is stored under the name, or 0.
	IDOfName int64
	// WasName means that the name still leads to a repository that had it before.
	WasName bool
}

// Recall looks an identity up by its ID and by its name.
func (s *Store) Recall(ctx context.Context, heard Identity) (Recollection, error) {
	return recall(s.read(ctx), heard)
}

func recall(db *gorm.DB, heard Identity) (known Recollection, err error) {
	err = db.Raw(`SELECT
		COALESCE((SELECT repo_key FROM github_repositories WHERE github_url = @url AND github_id = @id), '') name_of_id,
		COALESCE((SELECT github_id FROM github_repositories WHERE github_url = @url AND repo_key = @key), 0) id_of_name,
		EXISTS (SELECT 1 FROM former_names WHERE former_key = @key) was_name`,
		map[string]any{"url": heard.GitHubURL, "id": heard.GitHubID, "key": repoKey(heard.Name)}).Scan(&known).Error
	return known, err
}

// GitHubIDs returns the ID of each repository that is known on a host, by its name in lower case.
func (s *Store) GitHubIDs(ctx context.Context, githubURL string) (map[string]int64, error) {
	var rows []struct {
		RepoKey string
		ID      int64
	}
	err := s.read(ctx).Raw("SELECT repo_key, github_id AS id FROM github_repositories WHERE github_url = ?", githubURL).
		Scan(&rows).Error
	ids := make(map[string]int64, len(rows))
	for _, row := range rows {
		ids[row.RepoKey] = row.ID
	}
	return ids, err
}

// Contradicts reports whether the ID is known by another name, or the name for another repository.
func (r Recollection) Contradicts(heard Identity) bool {
	return r.IDOfName != heard.GitHubID && r != Recollection{}
}

// Unidentified returns the names of the stored repositories on GitHub whose IDs on this host are unknown.
func (s *Store) Unidentified(ctx context.Context, githubURL string) (names []string, err error) {
	var rows []repositoryRow
	err = s.read(ctx).Order("id").
		Find(&rows, "name_key NOT IN (SELECT repo_key FROM github_repositories WHERE github_url = ?)", githubURL).Error
	for _, row := range rows {
		if row.Document.OnGitHub() {
			names = append(names, row.Document.Name)
		}
	}
	return names, err
}

// identitiesLock is PostgreSQL's advisory lock under which identities change. A row lock would not cover a new one.
const identitiesLock = 0x6e616d6573

// Identify stores what GitHub calls a repository now. If it is known by another name, it is renamed. If the name stood
// for another repository, that one is set aside under ReplacedName. storedAs, if set, is a name without an identity
// that GitHub has redirected to this repository.
//
// It returns ErrDuplicate if a plain git repository has the name.
func (s *Store) Identify(ctx context.Context, heard Identity, storedAs string) error {
	return s.write(ctx, func(tx *transaction) error {
		if err := tx.advisoryLock(identitiesLock); err != nil {
			return err
		}
		known, err := recall(tx.DB, heard)
		if err != nil {
			return err
		}
		if known.IDOfName != 0 && known.IDOfName != heard.GitHubID {
			aside := Identity{Name: ReplacedName(heard.Name, known.IDOfName), GitHubID: known.IDOfName}
			if err := s.renameOnGitHub(tx, heard.Name, aside); err != nil {
				return err
			}
		}
		for _, former := range slices.Compact([]string{known.NameOfID, repoKey(storedAs)}) {
			if former == "" || former == repoKey(heard.Name) {
				continue
			}
			if err := s.renameOnGitHub(tx, former, heard); err != nil {
				return err
			}
		}
		return tx.saveIdentity(heard)
	})
}

// ReplacedName is the name of a repository whose own name another has taken, while its new one is unknown.
func ReplacedName(name string, githubID int64) string {
	const room = 70 // GitHub allows 100 characters.
	owner, short, _ := strings.Cut(name, "/")
	return fmt.Sprintf("%s/%.*s.replaced-%d", owner, room, short, githubID)
}

func (s *Store) renameOnGitHub(tx *transaction, from string, to Identity) error {
	// The lock waits for a trigger that is being stored under the old name. See requireIdentity.
	if err := tx.Clauses(forUpdate).Find(&[]Identity{}, "repo_key = ?", repoKey(from)).Error; err != nil {
		return err
	}
	r, err := s.beginRenaming(tx, from, to.Name)
	if err != nil {
		return err
	}
	if !r.source.Document.OnGitHub() || !r.target.Document.OnGitHub() {
		return ErrDuplicate
	}
	r.source.Document.MirrorID = to.GitHubID
	return r.run()
}

func (tx *transaction) saveIdentity(heard Identity) error {
	heard.Name = repoKey(heard.Name)
	var row repositoryRow
	if err := tx.Clauses(forUpdate).Limit(1).Find(&row, "name_key = ?", heard.Name).Error; err != nil {
		return err
	}
	if !row.Document.OnGitHub() {
		return ErrDuplicate
	}
	if err := tx.takeName(heard.Name); err != nil {
		return err
	}
	return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&heard).Error
}

// requireIdentity returns ErrRenamed unless the name stands for the ID, and keeps it so until the transaction ends.
func (tx *transaction) requireIdentity(name string, githubID int64) error {
	held := tx.Clauses(clause.Locking{Strength: clause.LockingStrengthShare}).
		Find(&[]Identity{}, "repo_key = ? AND github_id = ?", repoKey(name), githubID)
	return touched(held, ErrRenamed)
}

// IgnoreTriggersBefore records that what happened in a repository on GitHub before a time starts no task, whatever the
// policies above it say.
func (s *Store) IgnoreTriggersBefore(ctx context.Context, repo string, since time.Time) error {
	return s.write(ctx, func(tx *transaction) error {
		row, err := tx.lockPolicy(repoKey(repo))
		if err != nil {
			return err
		}
		row.Document.AgentChangedAt = since
		return tx.savePolicy(row)
	})
}
