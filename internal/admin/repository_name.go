package admin

import (
	"context"
	"errors"
	"strings"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

func checkName(name string) error {
	if settings.IsRepositoryName(name) {
		return nil
	}
	return refuse.Input("name",
		"A repository's name has the form owner/repo, such as acme/shop. %q does not.", untrusted.Line(name, 100))
}

func nameInUse(name string) error {
	return refuse.Input("name", "The name %s is in use for another repository. "+
		"Choose another name, or change that repository in its own settings.", name)
}

// saveAndRename saves a change that gives a repository another name. The name decides whose policy and secrets apply,
// so only an instance admin may change it.
func (s *Repositories) saveAndRename(
	ctx context.Context, by store.User, repo store.Repository, name string, change RepositoryChange,
) (store.Repository, error) {
	if !access.IsAdmin(by) {
		return repo, refuse.Input("name", "Only an admin of Handoff can rename a repository.")
	}
	if err := checkName(name); err != nil {
		return repo, err
	}
	if repo.OnGitHub() {
		renamed, err := s.followRename(ctx, repo, name)
		if err != nil {
			return repo, err
		}
		return s.saveRepository(ctx, by, renamed, change)
	}
	// A name that is taken is refused before the other settings are saved.
	if other, err := s.Store.Repository(ctx, name); err == nil && other.ID != repo.ID {
		return repo, nameInUse(other.Name)
	}
	if _, err := s.saveRepository(ctx, by, repo, change); err != nil {
		return repo, err
	}
	err := s.Store.RenameRepository(ctx, repo.Name, name)
	if errors.Is(err, store.ErrDuplicate) {
		return repo, nameInUse(name)
	}
	if err != nil {
		return repo, err
	}
	if err := s.applyToTasks(ctx, by, store.Scope(name)); err != nil { // Another owner has another policy.
		return repo, err
	}
	return s.Repository(ctx, name)
}

// followRename takes a repository's new name from GitHub, without waiting for a webhook or a poll.
func (s *Repositories) followRename(ctx context.Context, repo store.Repository, name string) (store.Repository, error) {
	renamed, err := s.onGitHubNow(ctx, name)
	if fault.IsOutage(err) {
		return repo, refuse.Because("name", err)
	}
	if err != nil || repo.ID == 0 || renamed.ID != repo.ID {
		return repo, refuse.Input("name", "The name of a repository on GitHub cannot be changed here. "+
			"Rename %s on GitHub, and Handoff follows.", repo.Name)
	}
	return renamed, nil
}

// newName returns the name that a change gives a repository, or "" if it keeps its name. Another letter case is a new
// name only where the actor could set it.
func (c RepositoryChange) newName(repo store.Repository, by store.User) string {
	name := untrusted.Pasted(c.Name)
	if name == repo.Name || strings.EqualFold(name, repo.Name) && (repo.OnGitHub() || !access.IsAdmin(by)) {
		return ""
	}
	return name
}

// RemoveRepository deletes a repository from Handoff, with its tasks and settings. Nothing changes on its remote.
func (s *Repositories) RemoveRepository(ctx context.Context, name string) error {
	repo, err := s.Repository(ctx, name)
	if err != nil {
		return err
	}
	if err := s.checkStaysOff(ctx, repo); err != nil {
		return err
	}
	err = s.Store.RemoveRepository(ctx, repo.Name)
	if errors.Is(err, task.ErrStale) {
		return refuse.Conflict("%s has running tasks, so it cannot be removed. Stop them first.", repo.Name)
	}
	return err
}

// ReturnsIfRemoved reports whether a level above enables the repository, so that its next use would store it again.
func (s *Repositories) ReturnsIfRemoved(ctx context.Context, repo store.Repository) (bool, error) {
	stack, err := s.Settings.Policy(ctx, settings.NewRepository(repo.Name))
	return repo.OnGitHub() && stack.Agent().Allowed, err
}

// checkStaysOff refuses to remove a repository whose own switch is all that keeps the agent out of it.
func (s *Repositories) checkStaysOff(ctx context.Context, repo store.Repository) error {
	returns, err := s.ReturnsIfRemoved(ctx, repo)
	if err != nil || !returns || !repo.OptedOut {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	unusable := s.testOnGitHub(ctx, &repo)
	if unusable == nil || fault.IsOutage(unusable) {
		return refuse.Conflict("Removing %s would switch it on again, because its organization or the instance is "+
			"enabled. Leave it switched off, or first take Handoff's access to it away on GitHub.", repo.Name)
	}
	return nil
}
