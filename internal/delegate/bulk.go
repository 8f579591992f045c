package delegate

import (
	"context"
	"errors"
	"slices"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// MaxBulk is the most tasks in one request.
const MaxBulk = 100

// Verb is something that a person does to one task.
type Verb func(ctx context.Context, by store.User, id string) (task.Task, error)

// Outcome is what became of one task of many. Title is empty if the person may not see it.
type Outcome struct {
	ID, Title string
	Err       error
}

// Bulk does the verb to each task that the person may change. One refusal does not hold up the rest.
func (s *Tasks) Bulk(ctx context.Context, by store.User, verb Verb, ids []string) ([]Outcome, error) {
	if len(ids) == 0 || len(ids) > MaxBulk {
		return nil, refuse.Input("ids", "Select from 1 to %d tasks.", MaxBulk)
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

func (s *Tasks) doIfAllowed(ctx context.Context, by store.User, verb Verb, id string) (title string, err error) {
	t, err := s.Store.Task(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return "", access.ErrHidden
	}
	if err != nil {
		return "", err
	}
	role, err := s.Access.Check(ctx, by, access.InRepository(t.Repo, store.Writer))
	if role == store.NoRole { // The title would reveal a task that the person may not see.
		return "", err
	}
	if err != nil {
		return t.Title, err
	}
	_, err = verb(ctx, by, id)
	return t.Title, err
}
