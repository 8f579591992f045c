package store

import (
	"context"

	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

// Checkpoints lists a task's checkpoints without their packs, oldest first.
func (s *Store) Checkpoints(ctx context.Context, taskID string) (all []Checkpoint, err error) {
	err = s.read(ctx).Omit("pack").Where("task_id = ?", taskID).Order("id").Find(&all).Error
	return all, err
}

// Revision is a change to a task's files that does not come from a worker, such as a rewind. It is stored atomically.
type Revision struct {
	Events      []event.Event
	Checkpoints []Checkpoint
	Diff        *Diff
	Fact        task.Fact
}

// Revise stores a revision, unless its fact is stale.
func (s *Store) Revise(ctx context.Context, id string, r Revision) (next task.Task, err error) {
	err = s.write(ctx, func(tx *transaction) error {
		current, err := tx.lockTask(id)
		if err != nil {
			return err
		}
		if err := tx.excludeStoppedWorker(id); err != nil {
			return err
		}
		if _, err := tx.appendEvents(id, r.Events); err != nil {
			return err
		}
		if err := tx.rewindProposals(current); err != nil {
			return err
		}
		// Apply the fact before saving the files. Saving may update the task, which would make the fact stale.
		next, err = tx.move(current, r.Fact)
		if err != nil {
			return err
		}
		return tx.saveFiles(&next, r.Diff, r.Checkpoints...)
	})
	return next, err
}

// CreateWithFiles is like CreateTask, for a task that starts with checkpoints and a diff.
func (s *Store) CreateWithFiles(
	ctx context.Context, draft task.Task, first task.Fact, diff *Diff, files []Checkpoint,
) (created task.Task, err error) {
	err = s.write(ctx, func(tx *transaction) error {
		created, err = tx.createTaskBy(first, draft)
		if err != nil {
			return err
		}
		return tx.saveFiles(&created, diff, files...)
	})
	return created, err
}

// saveFiles stores checkpoints and a diff for a locked task, and updates the task's size to match the diff.
func (tx *transaction) saveFiles(t *task.Task, diff *Diff, checkpoints ...Checkpoint) (err error) {
	taskID := t.ID
	for _, row := range checkpoints {
		row.TaskID = taskID
		row.Pack = notNull(row.Pack)
		if err := tx.Create(&row).Error; err != nil {
			return err
		}
		if row.Turn == RestoredTurn {
			if err := tx.markGitStateRewound(taskID); err != nil {
				return err
			}
		}
	}
	if diff == nil {
		return nil
	}
	size := task.SizeOf(diff.Patch, diff.Truncated)
	if diff.Size != nil {
		size = *diff.Size
	}
	if size != t.Size {
		*t, err = tx.move(*t, task.Resized(size))
		if err != nil {
			return err
		}
	}
	return tx.Clauses(clause.OnConflict{UpdateAll: true}).
		Create(&Diff{TaskID: taskID, Truncated: diff.Truncated, Patch: notNull(diff.Patch)}).
		Error
}
