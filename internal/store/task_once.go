package store

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/task"
)

// maxComparedTasks bounds the tasks that CreateTaskOnce reads while it holds its lock.
const maxComparedTasks = 200

// CreateTaskOnce stores a new task, unless one of the repository's newest open tasks does the same. Then it returns
// that one.
func (s *Store) CreateTaskOnce(
	ctx context.Context, draft task.Task, doesTheSame func(task.Task) bool,
) (t task.Task, err error) {
	err = s.write(ctx, func(tx *transaction) error {
		if err := tx.lockRepositoryOf(draft); err != nil {
			return err
		}
		filter := TaskFilter{Repo: draft.Repo, Phases: task.OpenPhases}
		open, err := documents(filter.on(tx.DB).Order("created_at DESC").Limit(maxComparedTasks))
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(open, doesTheSame); i >= 0 {
			t = open[i]
			return nil
		}
		t, err = tx.createTask(draft)
		return err
	})
	return t, err
}

// lockRepositoryOf guards a decision that depends on a repository's other tasks. It also stands in for a lock on a new
// task, which has no row yet.
func (tx *transaction) lockRepositoryOf(t task.Task) error {
	return tx.Clauses(forUpdate).Take(&repositoryRow{}, "name_key = ?", repoKey(t.Repo)).Error
}
