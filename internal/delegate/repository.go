package delegate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
)

var repositoryName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}/\.?[\w-][\w.-]{0,99}$`)

// RepositoryChange holds the settings to change. A nil field keeps its value.
type RepositoryChange struct {
	// Agent is the repository's own word on the agent, as in policy.Level.
	Agent *string
	// GitURL makes a new repository a plain git one. GitToken and DeployKey are its credentials.
	GitURL, GitToken, DeployKey *string
	Checks                      *[]task.Check
	MaxAttempts                 *int
	// Allow, Deny and Ask are permission patterns.
	Allow, Deny, Ask     *[]string
	MaxTurns, MaxMinutes *int
	MaxTokens            *int64
	// PushApproval is "risky", "always" or "never".
	PushApproval *string
	// SecondReviewer is the rule that someone other than the requester approves before a merge.
	SecondReviewer *bool
	PlanFirst      *bool
	// MCPConfiguration is text in any shape that repoconfig.ConvertMCP reads. Empty text clears it.
	MCPConfiguration *string
	GitHubToolsets   *[]string
	// TriggerLabel and TriggerMentions are switched off by an empty value.
	TriggerLabel    *string
	TriggerMentions *[]string
	FirewallChange
}

// Repository returns one repository, or an error that names it and wraps store.ErrNotFound.
func (s *Service) Repository(ctx context.Context, name string) (store.Repository, error) {
	repo, err := s.Store.Repository(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("the repository %q was %w in Handoff; an admin can add it in Settings",
			untrusted.Line(name, 100), err)
	}
	return repo, err
}

// EnableRepository tests a repository and adds it, or switches a known one on again.
func (s *Service) EnableRepository(
	ctx context.Context, name string, change RepositoryChange,
) (store.Repository, error) {
	name = strings.TrimSpace(name)
	if !repositoryName.MatchString(name) {
		return store.Repository{}, refuse("name",
			"A repository's name has the form owner/repo, such as acme/shop. %q does not.", untrusted.Line(name, 100))
	}
	repo, err := s.RepositoryOrNew(ctx, name)
	if err != nil {
		return repo, err
	}
	change.Agent = new(policy.Enabled)
	return s.saveRepository(ctx, repo, change)
}

func newRepository(name string) store.Repository {
	return store.Repository{Name: name, Rules: task.Rules{MaxAttempts: task.DefaultMaxAttempts}}
}

// UpdateRepository changes a repository. A change to how it is reached is tested first.
func (s *Service) UpdateRepository(
	ctx context.Context, name string, change RepositoryChange,
) (store.Repository, error) {
	repo, err := s.findRepository(ctx, name)
	if err != nil {
		return repo, err
	}
	return s.saveRepository(ctx, repo, change)
}

func (s *Service) saveRepository(
	ctx context.Context, before store.Repository, change RepositoryChange,
) (store.Repository, error) {
	if err := checkReservedSettings(ctx, before, change); err != nil {
		return before, err
	}
	repo := before
	if change.SecondReviewer != nil {
		repo.SoloReview = !*change.SecondReviewer
	}
	if err := cmp.Or(
		changeAccess(&repo, change), changeRules(&repo.Rules, change), changeToolsets(&repo, change.GitHubToolsets),
	); err != nil {
		return before, err
	}
	if err := changeTriggers(&repo.Triggers, change); err != nil {
		return before, err
	}
	if err := cmp.Or(
		s.changeAgent(ctx, &repo, change.Agent), s.changeMCP(ctx, &repo, change.MCPConfiguration),
	); err != nil {
		return before, err
	}
	editFirewall, err := s.firewallEdit(ctx, repo.Scope(), change.FirewallChange)
	if err != nil {
		return before, err
	}
	switchedOn := repo.Enabled && !before.Enabled || before.OptedOut
	if !repo.OptedOut && (switchedOn || repo.GitURL != before.GitURL || repo.Credential != before.Credential) {
		if err := s.testRepository(ctx, &repo); err != nil {
			return before, err
		}
	}
	if change.FirewallChange != (FirewallChange{}) {
		// First, so that no task finds the repository enabled without them.
		if err := s.Store.ChangePolicy(ctx, repo.Scope(), editFirewall); err != nil {
			return before, err
		}
	}
	return s.Store.SaveRepository(ctx, repo)
}

func changeAccess(repo *store.Repository, change RepositoryChange) error {
	if change.GitURL != nil && strings.TrimSpace(*change.GitURL) != repo.GitURL {
		address := strings.TrimSpace(*change.GitURL)
		if repo.ID != 0 && (address == "" || repo.OnGitHub()) {
			return refuse("git_url",
				"%s cannot move between GitHub and plain git, because its tasks depend on which it is. "+
					"Add it under another name.",
				repo.Name)
		}
		if err := git.CheckURL(address); err != nil {
			return refuse("git_url", "The git URL cannot be used: %v.", err)
		}
		// A credential goes only to the address that it was given for.
		repo.GitURL = address
		repo.Credential = store.Credential{}
	}
	setPasted(&repo.Credential.Token, change.GitToken)
	if change.DeployKey != nil {
		// ssh refuses a key with CRLF, or without its last line feed.
		repo.Credential.DeployKey = pasted(*change.DeployKey)
		if repo.Credential.DeployKey != "" {
			repo.Credential.DeployKey += "\n"
		}
	}
	switch key := repo.Credential.DeployKey; {
	case repo.OnGitHub() && repo.Credential != store.Credential{}:
		return refuse(
			"git_url",
			"A token or a deploy key needs a git URL. A repository on GitHub is reached as the App or the machine user.",
		)
	case strings.Contains(repo.Credential.Token, "\n"):
		return refuse("git_token", "The token has more than one line.")
	case key != "" && !strings.Contains(key, "PRIVATE KEY-----"):
		return refuse("deploy_key",
			"The deploy key is not a private key. Paste the whole file that does not end in .pub.")
	}
	return nil
}

// testRepository reaches the repository as a worker would, and learns its default branch.
func (s *Service) testRepository(ctx context.Context, repo *store.Repository) error {
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	field := "git_url"
	if repo.OnGitHub() {
		field = "name"
		if err := s.testOnGitHub(ctx, repo); err != nil {
			return refuseFor(field, err)
		}
	}
	remote, err := s.Settings.Remote(ctx, *repo)
	if err == nil {
		repo.DefaultBranch, err = remote.DefaultBranch(ctx)
	}
	if err != nil {
		return refuseFor(field, err)
	}
	return nil
}

func (s *Service) testOnGitHub(ctx context.Context, repo *store.Repository) error {
	client, err := s.Settings.GitHubClient(ctx)
	if err != nil {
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
	return nil
}
