package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
)

// RepositoryChange holds the settings to change. A nil field keeps its value.
type RepositoryChange struct {
	// Name renames a repository, unless it is empty.
	Name string
	// Settings has new values for RepositorySettings, by name. Other names are ignored.
	Settings map[string]json.RawMessage
	// Agent is the repository's on/off switch: policy.Enabled, policy.Disabled, or empty to inherit.
	Agent *string
	// GitURL makes a new repository a plain git one. GitToken and DeployKey are its credentials.
	GitURL, GitToken, DeployKey *string
	Checks                      *[]task.Check
	// IgnoredChecks names checks on GitHub.
	IgnoredChecks *[]string
	// Allow, Deny and Ask are permission patterns.
	Allow, Deny, Ask *[]string
	// PushApproval is "risky", "always" or "never".
	PushApproval *string
	// Tools switches the tools that validate a change, by name. A tool that is not named keeps its value.
	Tools map[string]bool
	// SecondReviewer is the rule that someone other than the requester approves before a merge.
	SecondReviewer *bool
	// MCPConfiguration is text in any shape that repoconfig.ConvertMCP reads. Empty text clears it.
	MCPConfiguration *string
	GitHubToolsets   *[]string
	// TriggerLabel and TriggerMentions are switched off by an empty value.
	TriggerLabel    *string
	TriggerMentions *[]string
	FirewallChange
}

// Repository returns one repository, or an error that names it and wraps store.ErrNotFound.
func (s *Repositories) Repository(ctx context.Context, name string) (store.Repository, error) {
	repo, err := s.Store.Repository(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("the repository %q was %w in Handoff; an admin can add it in Settings",
			untrusted.Line(name, 100), err)
	}
	return repo, err
}

// OfTask returns a task's repository, even if that has been renamed since the task was read.
func (s *Repositories) OfTask(ctx context.Context, t task.Task) (store.Repository, error) {
	repo, err := s.Repository(ctx, t.Repo)
	if !errors.Is(err, store.ErrNotFound) {
		return repo, err
	}
	t, err = s.Store.Task(ctx, t.ID)
	if err != nil {
		return repo, err
	}
	return s.Repository(ctx, t.Repo)
}

// EnableRepository tests a repository and adds it, or switches a known one on again. It refuses a name that is in
// use for another remote.
func (s *Repositories) EnableRepository(
	ctx context.Context, by store.User, name string, change RepositoryChange,
) (store.Repository, error) {
	name = strings.TrimSpace(name)
	if err := checkName(name); err != nil {
		return store.Repository{}, err
	}
	repo, err := s.Settings.RepositoryOrNew(ctx, name)
	if err != nil {
		return repo, err
	}
	if repo.ID != 0 && change.GitURL != nil && strings.TrimSpace(*change.GitURL) != repo.GitURL {
		return repo, nameInUse(repo.Name)
	}
	if repo.OnGitHub() && (change.GitURL == nil || strings.TrimSpace(*change.GitURL) == "") {
		repo, err = s.onGitHubNow(ctx, name)
		if err != nil {
			return repo, refuse.Because("name", err)
		}
	}
	change.Agent = new(policy.Enabled)
	return s.saveRepository(ctx, by, repo, change)
}

// UpdateRepository changes a repository. A change to how it is reached is tested first.
func (s *Repositories) UpdateRepository(
	ctx context.Context, by store.User, name string, change RepositoryChange,
) (store.Repository, error) {
	repo, err := s.Find(ctx, name)
	if err != nil {
		return repo, err
	}
	var saved store.Repository
	if name := change.newName(repo, by); name != "" {
		saved, err = s.saveAndRename(ctx, by, repo, name, change)
	} else {
		saved, err = s.saveRepository(ctx, by, repo, change)
	}
	if err != nil || slices.Equal(saved.IgnoredChecks, repo.IgnoredChecks) {
		return saved, err
	}
	return saved, judgeAgain(ctx, s.Store, saved.Name)
}

// saveRepository applies a change twice. It first tries the change on a copy of the repository, for the checks that
// read the database or wait for the remote. Then it applies the change to the locked row, so that what someone
// else has saved meanwhile stays.
func (s *Repositories) saveRepository(
	ctx context.Context, by store.User, before store.Repository, change RepositoryChange,
) (store.Repository, error) {
	trial, err := s.tryChange(ctx, by, before, change)
	if err != nil {
		return before, err
	}
	editFirewall, err := s.firewallEdit(ctx, by, trial.Scope(), change.FirewallChange)
	if err != nil {
		return before, err
	}
	tested := needsTest(before, trial)
	if tested {
		if err := s.testRepository(ctx, &trial); err != nil {
			return before, err
		}
		// The test has found the default branch.
		if err := checkBranchPrefix(trial); err != nil {
			return before, err
		}
	}
	if change.FirewallChange != (FirewallChange{}) {
		// The firewall comes first, so that no task finds the repository enabled without it.
		if err := s.Store.ChangePolicy(ctx, trial.Scope(), editFirewall); err != nil {
			return before, err
		}
	}
	stored, err := s.EnsureStored(ctx, trial)
	if err != nil {
		return before, err
	}
	if before.ID == 0 && stored.GitURL != trial.GitURL { // Someone else has just added it.
		return before, nameInUse(stored.Name)
	}
	saved, err := s.Store.ChangeRepository(ctx, trial.Name, func(repo *store.Repository) error {
		if err := change.applyTo(repo, by); err != nil {
			return err
		}
		sameRemote := repo.GitURL == trial.GitURL
		if !sameRemote && trial.Credential != before.Credential {
			return refuse.Input("git_url", "Someone has just changed the git URL, so the credential was not saved. "+
				"Check the new URL, then save again.")
		}
		if tested && sameRemote {
			repo.Name = trial.Name
			repo.DefaultBranch = trial.DefaultBranch
		}
		return nil
	})
	if err != nil || change.Agent == nil && change.CustomAllowlist == nil {
		return saved, err
	}
	return saved, s.applyToTasks(ctx, by, saved.Scope())
}

// tryChange returns the repository as the change would leave it, and stores nothing.
func (s *Repositories) tryChange(
	ctx context.Context, by store.User, repo store.Repository, change RepositoryChange,
) (store.Repository, error) {
	before := repo.Rules
	if err := change.applyTo(&repo, by); err != nil {
		return repo, err
	}
	if err := s.checkModel(ctx, "model", before.Model, repo.Rules.Model); err != nil {
		return repo, err
	}
	if err := s.checkDefaultEngine(ctx, before, repo); err != nil {
		return repo, err
	}
	if err := s.checkModel(ctx, "review_model", before.ReviewModel, repo.Rules.ReviewModel); err != nil {
		return repo, err
	}
	if change.Agent != nil {
		if err := s.checkMayEnable(ctx, repo); err != nil {
			return repo, err
		}
	}
	if err := s.checkCommandSecrets(ctx, repo, change); err != nil {
		return repo, err
	}
	if change.MCPConfiguration != nil {
		return repo, s.checkMCPSecrets(ctx, repo)
	}
	return repo, nil
}

// needsTest reports whether a change switches the repository on, or alters how it is reached.
func needsTest(before, after store.Repository) bool {
	switchedOn := after.Enabled && !before.Enabled || before.OptedOut
	reachedDifferently := after.GitURL != before.GitURL || after.Credential != before.Credential
	return !after.OptedOut && (switchedOn || reachedDifferently)
}

// applyTo checks and makes the change, except for the firewall's part. It runs under a lock, so it does no I/O.
func (c RepositoryChange) applyTo(repo *store.Repository, by store.User) error {
	if err := checkReservedSettings(by, *repo, c); err != nil {
		return err
	}
	if c.SecondReviewer != nil {
		repo.SoloReview = !*c.SecondReviewer
	}
	changeAgent(repo, c.Agent)
	if err := changeAccess(repo, c); err != nil {
		return err
	}
	if err := changeRules(&repo.Rules, c); err != nil {
		return err
	}
	if err := changeSettings(repo, c.Settings); err != nil {
		return err
	}
	if err := changeTools(&repo.Rules.Tools, c.Tools); err != nil {
		return err
	}
	if err := changeIgnoredChecks(repo, c.IgnoredChecks); err != nil {
		return err
	}
	if err := changeToolsets(repo, c.GitHubToolsets); err != nil {
		return err
	}
	if err := changeTriggers(&repo.Triggers, c); err != nil {
		return err
	}
	return changeMCP(repo, by, c.MCPConfiguration)
}

// changeAccess changes how a plain git repository is reached: its URL and its credential.
func changeAccess(repo *store.Repository, change RepositoryChange) error {
	if change.GitURL != nil && strings.TrimSpace(*change.GitURL) != repo.GitURL {
		address := strings.TrimSpace(*change.GitURL)
		if repo.ID != 0 && (address == "" || repo.OnGitHub()) {
			return refuse.Input("git_url",
				"%s cannot move between GitHub and plain git, because its tasks depend on which it is. "+
					"Add it under another name.",
				repo.Name)
		}
		if err := git.CheckURL(address); err != nil {
			return refuse.Input("git_url", "The git URL cannot be used: %v.", err)
		}
		// The old credential is dropped, so that it is never sent to the new address.
		repo.GitURL = address
		repo.Credential = store.Credential{Image: repo.Credential.Image}
	}
	setPasted(&repo.Credential.Token, change.GitToken)
	if change.DeployKey != nil {
		// ssh refuses a key with CRLF, or without its last line feed.
		repo.Credential.DeployKey = untrusted.Pasted(*change.DeployKey)
		if repo.Credential.DeployKey != "" {
			repo.Credential.DeployKey += "\n"
		}
	}
	switch key := repo.Credential.DeployKey; {
	case repo.OnGitHub() && repo.Credential.ForGit() != store.Credential{}:
		return refuse.Input("git_url", "A token or a deploy key needs a git URL. "+
			"A repository on GitHub is reached as the App or the machine user.")
	case strings.Contains(repo.Credential.Token, "\n"):
		return refuse.Input("git_token", "The token has more than one line.")
	case key != "" && !strings.Contains(key, "PRIVATE KEY-----"):
		return refuse.Input("deploy_key",
			"The deploy key is not a private key. Paste the whole file that does not end in .pub.")
	}
	return nil
}

// testRepository reaches the repository as a worker would, and learns its default branch.
func (s *Repositories) testRepository(ctx context.Context, repo *store.Repository) error {
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	field := "git_url"
	if repo.OnGitHub() {
		field = "name"
		if err := s.testOnGitHub(ctx, repo); err != nil {
			return refuse.Because(field, err)
		}
	}
	remote, err := s.Settings.Remote(ctx, *repo)
	if err != nil {
		return refuse.Because(field, err)
	}
	repo.DefaultBranch, err = remote.DefaultBranch(ctx)
	if err != nil {
		return refuse.Because(field, err)
	}
	return nil
}

func (s *Repositories) testOnGitHub(ctx context.Context, repo *store.Repository) error {
	client, err := s.Settings.GitHubClient(ctx)
	if err != nil {
		return err
	}
	if err := CheckSigningKey(ctx, s.Settings); err != nil {
		return err
	}
	found, err := client.Repository(ctx, repo.Name)
	switch {
	case err != nil:
		return err
	case !strings.EqualFold(found.FullName, repo.Name):
		return fmt.Errorf("GitHub has moved %s to %s: add it under that name", repo.Name, found.FullName)
	case found.Archived:
		return fmt.Errorf("the repository %s is archived, so nothing can be pushed to it", repo.Name)
	case !found.CanPush:
		return fmt.Errorf("the machine user cannot push to %s: give it write access, or install the GitHub App there",
			repo.Name)
	}
	repo.Name = found.FullName
	if repo.ID == 0 {
		repo.MirrorID = found.ID
	}
	return nil
}

// checkReservedSettings refuses the changes that only an instance admin may make. The git URL is one of them, because
// it could name any repository on the server's disk.
func checkReservedSettings(by store.User, before store.Repository, change RepositoryChange) error {
	if access.IsAdmin(by) {
		return nil
	}
	if change.Agent != nil {
		return refuse.Input("", "Only an admin of Handoff can switch a repository on or off.")
	}
	if change.SecondReviewer != nil && *change.SecondReviewer == before.SoloReview {
		return refuse.Input("require_second_reviewer", "Only an admin of Handoff can change the second-reviewer rule.")
	}
	if change.GitURL != nil && strings.TrimSpace(*change.GitURL) != before.GitURL {
		return refuse.Input("git_url", "Only an admin of Handoff can change the git URL.")
	}
	return nil
}
