package delegate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// MaxBulk is the most tasks in one request.
const MaxBulk = 100

// ErrReadOnly means that a person may see a task, and not change it.
var ErrReadOnly = errors.New("this needs write access to the repository")

var errHiddenTask = fmt.Errorf("the task was %w. It may not exist, or you may not have access to it", store.ErrNotFound)

// Verb is something that a person does to one task.
type Verb func(ctx context.Context, by store.User, id string) (task.Task, error)

// Outcome is what became of one task of many. Title is empty if the person may not see it.
type Outcome struct {
	ID, Title string
	Err       error
}

// Bulk does the verb to each task that the person may change. One refusal does not hold up the rest.
func (s *Service) Bulk(ctx context.Context, by store.User, verb Verb, ids []string) ([]Outcome, error) {
	if len(ids) == 0 || len(ids) > MaxBulk {
		return nil, refuse("ids", "Select from 1 to %d tasks.", MaxBulk)
	}
	var outcomes []Outcome
	for i, id := range ids {
		if !slices.Contains(ids[:i], id) {
			title, err := s.doIfAllowed(ctx, by, verb, id)
			outcomes = append(outcomes, Outcome{id, title, err})
		}
	}
	return outcomes, nil
}

func (s *Service) doIfAllowed(ctx context.Context, by store.User, verb Verb, id string) (title string, err error) {
	t, err := s.Store.Task(ctx, id)
	role := store.NoRole
	if err == nil {
		role, err = s.Role(ctx, by, t.Repo)
	}
	switch {
	case err != nil && !errors.Is(err, store.ErrNotFound):
		return "", err
	case role == store.NoRole:
		return "", errHiddenTask
	case role < store.Writer:
		return t.Title, ErrReadOnly
	}
	_, err = verb(ctx, by, id)
	return t.Title, err
}
