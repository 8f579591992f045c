package store

import (
	"errors"

	"github.com/handoff/handoff/internal/task"
)

// markReverted tells a task when a merged revert has taken its work back. If that task is a revert too, marking it
// clears the mark of the task before it, whose work is then in the base again.
func (tx *transaction) markReverted(before, revert task.Task) error {
	if revert.Reverts == "" || before.InBase() == revert.InBase() {
		return nil
	}
	fact := task.RevertChanged{}
	if revert.InBase() {
		fact.By = revert.ID
	}
	_, err := tx.apply(revert.Reverts, fact)
	if errors.Is(err, ErrNotFound) || errors.Is(err, task.ErrStale) { // The task may have been deleted.
		return nil
	}
	return err
}
