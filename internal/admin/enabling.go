package admin

import (
	"context"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// Find returns a stored repository, or a repository on GitHub that is not stored but that its organization or the
// instance enables. The latter is tested first, and has no ID until EnsureStored stores it.
func (s *Repositories) Find(ctx context.Context, name string) (store.Repository, error) {
	repo, unknown := s.Repository(ctx, name)
	if !errors.Is(unknown, store.ErrNotFound) || !settings.IsRepositoryName(name) {
		return repo, unknown
	}
	repo = settings.NewRepository(name)
	stack, err := s.Settings.Policy(ctx, repo)
	if err != nil {
		return repo, err
	}
	if !stack.Agent().Allowed {
		return repo, unknown
	}
	repo, err = s.onGitHubNow(ctx, name)
	if err != nil {
		return repo, refuse.Because("repository", err)
	}
	if repo.ID != 0 {
		return repo, nil // It is a stored repository that has just been renamed.
	}
	err = s.testRepository(ctx, &repo)
	if refusal, ok := errors.AsType[*refuse.InputError](err); ok {
		refusal.Field = "repository"
	}
	return repo, err
}

// onGitHubNow returns the repository that has a name on GitHub now, or the settings that it would start with.
func (s *Repositories) onGitHubNow(ctx context.Context, name string) (store.Repository, error) {
	asking, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	// The test of the repository reports a missing connection, after any reason why policy refuses the repository.
	if _, err := s.Identities.Resolve(asking, name); err != nil && !errors.Is(err, settings.ErrNoGitHub) {
		return store.Repository{}, err
	}
	return s.Settings.RepositoryOrNew(ctx, name)
}

// EnsureStored stores a repository that Find returned, unless it is stored already. The repository gets no on/off
// switch of its own, so it is switched off together with its organization.
func (s *Repositories) EnsureStored(ctx context.Context, repo store.Repository) (store.Repository, error) {
	if repo.ID != 0 {
		return repo, nil
	}
	return s.Store.AddRepository(ctx, repo)
}

// FindEnabled returns a repository in which policy lets the agent work.
func (s *Repositories) FindEnabled(ctx context.Context, name string) (store.Repository, error) {
	repo, err := s.Find(ctx, name)
	if err != nil {
		return repo, err
	}
	stack, err := s.Settings.Policy(ctx, repo)
	if err != nil {
		return repo, err
	}
	if decision := stack.Agent(); !decision.Allowed {
		return repo, refuse.Input("repository",
			"The repository %s is switched off. %s An admin can change that in Settings.", repo.Name, decision.Reason)
	}
	return repo, nil
}

// changeAgent sets the repository's own switch: policy.Enabled, policy.Disabled, or empty to inherit.
func changeAgent(repo *store.Repository, setting *string) {
	if setting == nil {
		return
	}
	enabled := *setting == policy.Enabled
	optedOut := *setting == policy.Disabled
	if enabled != repo.Enabled || optedOut != repo.OptedOut {
		repo.Enabled = enabled
		repo.OptedOut = optedOut
		repo.EnabledAt = time.Now().UTC()
	}
}

// checkMayEnable refuses to switch a repository on while a level above forbids it.
func (s *Repositories) checkMayEnable(ctx context.Context, repo store.Repository) error {
	stack, err := s.Settings.Policy(ctx, repo)
	if err != nil {
		return err
	}
	if decision := stack.Agent(); repo.Enabled && !decision.Allowed {
		return refuse.Input("", "The repository %s cannot be enabled. %s", repo.Name, decision.Reason)
	}
	return nil
}
