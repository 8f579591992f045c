package store

import (
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/task"
)

// recordEffects turns the effects of a fact into jobs and publications, in the transaction that stores the task.
func (tx *transaction) recordEffects(t task.Task, effects []task.Effect) error {
	for _, effect := range effects {
		var err error
		switch effect := effect.(type) {
		case task.RunSession:
			err = tx.runSession(t, effect.After)
		case task.EndSession:
			err = tx.endSession(t)
		case task.Sync:
			err = tx.scheduleBy(Job{Kind: SyncJob, Subject: t.ID}, tx.now)
		case task.SyncOutage: // Not at once, so that tasks that fail together make one edit.
			err = tx.scheduleBy(Job{Kind: OutageJob, Subject: repoKey(t.Repo)}, tx.now.Add(time.Second))
		case task.AdvanceEval:
			err = tx.advanceEval(t.Trial.Run)
		case task.Publish:
			err = tx.addPublication(t.ID, effect)
		}
		if err != nil {
			return fmt.Errorf("recording %T for task %s: %w", effect, t.ID, err)
		}
	}
	return nil
}

// runSession schedules the task's session after a delay. If a stopped worker may still save a turn, the session also
// waits for that (see stopped_turn.go).
func (tx *transaction) runSession(t task.Task, after time.Duration) error {
	job := Job{Kind: SessionJob, Subject: t.ID}
	deadline, err := stopDeadline(job.row(tx.DB))
	if err != nil {
		return err
	}
	runAt := max(deadline, tx.now.Add(after).UnixMilli())
	if err := tx.scheduleAt(job, time.UnixMilli(runAt)); err != nil {
		return err
	}
	previous, err := tx.storedGroup(job)
	if err != nil {
		return err
	}
	group := groupOf(t)
	group.Worker = previous.Worker
	return job.row(tx.DB).Update("line", group.key()).Error
}

// endSession revokes the lease on the task's session, and cancels any run that is scheduled.
func (tx *transaction) endSession(t task.Task) error {
	job := Job{Kind: SessionJob, Subject: t.ID}
	if err := tx.setStopDeadline(job, t); err != nil {
		return err
	}
	return tx.revoke(job)
}
