package store

import (
	"context"
	"time"
)

// A worker that keeps a task's workspace names itself in the session's group. Other workers treat that group's sessions
// as due a little later, and the scheduler is otherwise the same.

// preferenceDelay is the longest that a session waits for a preferred worker that is busy or dead.
const preferenceDelay = 2 * time.Second

// Prefer gives a worker the first chance to run the task's next sessions.
func (l *Lease) Prefer(ctx context.Context, workerID string) error {
	return l.store.write(ctx, func(tx *transaction) error {
		if _, err := l.lockTask(tx); err != nil {
			return err
		}
		group, err := tx.storedGroup(l.Job)
		if err != nil {
			return err
		}
		group.Worker = workerID
		return touched(l.heldOrStopped(tx.DB).Update("line", group.key()), ErrLeaseLost)
	})
}

// storedGroup returns the group that a session's job is in.
func (tx *transaction) storedGroup(job Job) (sessionGroup, error) {
	var key string
	if err := job.row(tx.DB).Select("line").Scan(&key).Error; err != nil {
		return sessionGroup{}, err
	}
	return parseGroup(key)
}

// delayFor is how long the offering worker leaves a group's due sessions to the worker that they prefer.
func (o Offer) delayFor(group sessionGroup) time.Duration {
	if o.Worker == "" || group.Worker == "" || group.Worker == o.Worker {
		return 0
	}
	return preferenceDelay
}
