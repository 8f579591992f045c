package store

import (
	"context"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

// ReplaceCommits makes the task and its checkpoints name the signed copies of its commits, which pack holds.
func (l *Lease) ReplaceCommits(
	ctx context.Context, signed task.CommitsSigned, pack []byte, events ...event.Event,
) (next task.Task, err error) {
	err = l.write(ctx, func(tx *transaction, current task.Task) error {
		next, err = tx.move(current, signed)
		if err != nil {
			return err
		}
		for commit, signedCopy := range signed.Copies {
			rows := tx.Model(&Checkpoint{}).Where("task_id = ? AND commit_sha = ?", l.Subject, commit)
			if err := rows.Update("commit_sha", signedCopy).Error; err != nil {
				return err
			}
		}
		var last Checkpoint
		if err := tx.Omit("pack").Where("task_id = ?", l.Subject).Last(&last).Error; err != nil {
			return err
		}
		// The files stay as they are. This checkpoint only carries the pack.
		carrier := Checkpoint{Tree: last.Tree, CommitSHA: last.CommitSHA, Pack: pack}
		if err := tx.saveFiles(&next, nil, carrier); err != nil {
			return err
		}
		_, err = tx.appendEvents(l.Subject, events)
		return err
	})
	return next, err
}
