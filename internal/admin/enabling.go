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

// Find is Repository that also finds one on GitHub which a level above has enabled.
// That one is tested, and has no ID until EnsureStored stores it.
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
	err = s.testRepository(ctx, &repo)
	if refusal, ok := errors.AsType[*refuse.InputError](err); ok {
		refusal.Field = "repository"
	}
	return repo, err
}

// EnsureStored stores what Find found. It gets no word of its own on the agent, so it goes off with the level above.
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
	if decision := stack.Agent(); err == nil && !decision.Allowed {
		err = refuse.Input("repository", "The repository %s is switched off. %s An admin can change that in Settings.",
			repo.Name, decision.Reason)
	}
	return repo, err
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
	if decision := stack.Agent(); err == nil && repo.Enabled && !decision.Allowed {
		return refuse.Input("", "The repository %s cannot be enabled. %s", repo.Name, decision.Reason)
	}
	return err
}
