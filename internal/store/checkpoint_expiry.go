package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

// CollectCheckpoints deletes the checkpoints of tasks that ended before the cutoff, and have nothing left to publish.
func (s *Store) CollectCheckpoints(ctx context.Context, cutoff time.Time) error {
	var ids []string
	err := s.read(ctx).
		Model(&taskRow{}).
		Where("phase IN ? AND created_at <= ?", []task.Phase{task.Merged, task.Closed}, cutoff.UnixMilli()).
		Where("(EXISTS (SELECT 1 FROM checkpoints WHERE task_id = tasks.id) OR "+
			"EXISTS (SELECT 1 FROM git_states WHERE task_id = tasks.id))").
		Where("NOT EXISTS (SELECT 1 FROM publications WHERE task_id = tasks.id)").
		Pluck("id", &ids).Error
	if err != nil {
		return err
	}
	var failures []error
	for _, id := range ids {
		err := s.write(ctx, func(tx *transaction) error { return tx.collect(id, cutoff) })
		if err != nil && !errors.Is(err, task.ErrStale) {
			failures = append(failures, fmt.Errorf("deleting the checkpoints of task %s: %w", id, err))
		}
	}
	return errors.Join(failures...)
}

// collect deletes one task's checkpoints. It returns task.ErrStale if the task did not end before the cutoff.
func (tx *transaction) collect(id string, cutoff time.Time) error {
	current, err := tx.lockTask(id)
	if err != nil {
		return err
	}
	last, err := lastSeq(tx.DB, id)
	if err != nil {
		return err
	}
	next, _, err := current.Apply(task.CheckpointsCollected{Cutoff: cutoff, Seq: last}, tx.now)
	if err != nil {
		return err
	}
	if err := tx.Delete(&gitStateRow{}, "task_id = ?", id).Error; err != nil {
		return err
	}
	// The task may have had only a git state, or another worker may have deleted the checkpoints already.
	if deleted := tx.Delete(&Checkpoint{}, "task_id = ?", id); deleted.Error != nil || deleted.RowsAffected == 0 {
		return deleted.Error
	}
	if err := tx.Delete(&largeFilePart{}, "task_id = ?", id).Error; err != nil {
		return err
	}
	next.UpdatedAt = current.UpdatedAt // Housekeeping does not bring a task to the top of the queue.
	if err := tx.Select("*").Omit("id").Updates(rowOf(next)).Error; err != nil {
		return err
	}
	_, err = tx.appendEvents(id, []event.Event{event.New(event.SessionInfo{
		InfoType: "retention",
		Message: "The task's checkpoints have expired. Its files can no longer be rewound, " +
			"and any work that was never pushed is gone.",
	})})
	return err
}
