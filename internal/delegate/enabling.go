package delegate

import (
	"context"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/store"
)

// RepositoryOrNew returns a stored repository, or the settings that an unknown one would start with.
func (s *Service) RepositoryOrNew(ctx context.Context, name string) (store.Repository, error) {
	repo, err := s.Store.Repository(ctx, name)
	if errors.Is(err, store.ErrNotFound) && repositoryName.MatchString(name) {
		return newRepository(name), nil
	}
	return repo, err
}

// findRepository is Repository that also finds one on GitHub which a level above has enabled.
// That one is tested, and has no ID until keep stores it.
func (s *Service) findRepository(ctx context.Context, name string) (store.Repository, error) {
	repo, unknown := s.Repository(ctx, name)
	if !errors.Is(unknown, store.ErrNotFound) || !repositoryName.MatchString(name) {
		return repo, unknown
	}
	repo = newRepository(name)
	stack, err := s.Settings.Policy(ctx, repo)
	if err != nil {
		return repo, err
	}
	if !stack.Agent().Allowed {
		return repo, unknown
	}
	err = s.testRepository(ctx, &repo)
	if refusal, ok := errors.AsType[*InputError](err); ok {
		refusal.Field = "repository"
	}
	return repo, err
}

// keep stores what findRepository found. It gets no word of its own on the agent, so it goes off with the level above.
func (s *Service) keep(ctx context.Context, repo store.Repository) (store.Repository, error) {
	if repo.ID != 0 {
		return repo, nil
	}
	return s.Store.AddRepository(ctx, repo)
}

// enabledRepository returns a repository in which policy lets the agent work.
func (s *Service) enabledRepository(ctx context.Context, name string) (store.Repository, error) {
	repo, err := s.findRepository(ctx, name)
	if err != nil {
		return repo, err
	}
	stack, err := s.Settings.Policy(ctx, repo)
	if decision := stack.Agent(); err == nil && !decision.Allowed {
		err = refuse("repository", "The repository %s is switched off. %s An admin can change that in Settings.",
			repo.Name, decision.Reason)
	}
	return repo, err
}

func (s *Service) changeAgent(ctx context.Context, repo *store.Repository, word *string) error {
	if word == nil {
		return nil
	}
	if enabled, optedOut := *word == policy.Enabled, *word == policy.Disabled; enabled != repo.Enabled ||
		optedOut != repo.OptedOut {
		repo.Enabled = enabled
		repo.OptedOut = optedOut
		repo.EnabledAt = time.Now().UTC()
	}
	stack, err := s.Settings.Policy(ctx, *repo)
	if decision := stack.Agent(); err == nil && repo.Enabled && !decision.Allowed {
		return refuse("", "The repository %s cannot be enabled. %s", repo.Name, decision.Reason)
	}
	return err
}
