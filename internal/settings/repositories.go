package settings

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

var repositoryName = lazyregexp.New(`^[A-Za-z0-9][\w.-]{0,99}/\.?[\w-][\w.-]{0,99}$`)

// IsRepositoryName reports whether a name has the form owner/repo.
func IsRepositoryName(name string) bool { return repositoryName.MatchString(name) }

// NewRepository returns the settings that a repository starts with.
func NewRepository(name string) store.Repository {
	rules := task.Rules{MaxAttempts: task.DefaultMaxAttempts, Tools: task.AllTools()}
	return store.Repository{Name: name, Rules: rules}
}

// RepositoryOrNew returns a stored repository, or the settings that an unknown one would start with.
func (s *Settings) RepositoryOrNew(ctx context.Context, name string) (store.Repository, error) {
	repo, err := s.Store.Repository(ctx, name)
	if errors.Is(err, store.ErrNotFound) && repositoryName.MatchString(name) {
		return NewRepository(name), nil
	}
	return repo, err
}
