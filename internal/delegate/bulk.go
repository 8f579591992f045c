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

// Verb is an action that a person takes on one task, such as Tasks.Stop.
type Verb func(ctx context.Context, by store.User, id string) (task.Task, error)

// Outcome is the result of a bulk action for one task. Title is empty if the person may not see the task.
type Outcome struct {
	ID, Title string
	// After is the task after the action, if that was done.
	After task.Task
	Err   error
}

// Bulk applies an action to each task that the person may change. A refusal for one task does not affect the others.
func (s *Tasks) Bulk(ctx context.Context, by store.User, verb Verb, ids []string) ([]Outcome, error) {
	if len(ids) == 0 || len(ids) > MaxBulk {
		return nil, refuse.Input("ids", "Select from 1 to %d tasks.", MaxBulk)
	}
	var outcomes []Outcome
	for i, id := range ids {
		if !slices.Contains(ids[:i], id) {
			outcome := Outcome{ID: id}
			outcome.Title, outcome.Err = s.checkWriter(ctx, by, id)
			if outcome.Err == nil {
				outcome.After, outcome.Err = verb(ctx, by, id)
			}
			outcomes = append(outcomes, outcome)
		}
	}
	return outcomes, nil
}

// checkWriter refuses a task that the person may not change. It returns the title if they may see the task.
func (s *Tasks) checkWriter(ctx context.Context, by store.User, id string) (title string, err error) {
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
	return t.Title, err
}
