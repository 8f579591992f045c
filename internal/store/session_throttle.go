package store

import (
	"context"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/task"
)

// markThrottled makes the tasks that a cap holds back show that cap as the reason for their wait. It handles at most
// throttleBatch tasks, and returns how many it found.
func (s *Store) markThrottled(ctx context.Context, candidates []*candidate, caps Caps) (marked int, err error) {
	for _, c := range candidates {
		fact := caps.throttle(c)
		if fact == nil || c.Throttled || marked >= throttleBatch {
			continue
		}
		var ids []string
		due := c.due(s.read(ctx), time.Now()).Limit(throttleBatch - marked)
		if err := due.Pluck("subject", &ids).Error; err != nil {
			return marked, err
		}
		for _, id := range ids {
			err := s.write(ctx, func(tx *transaction) error { return tx.throttle(id, c, *fact) })
			if err != nil && !errors.Is(err, task.ErrStale) {
				return marked, err
			}
		}
		marked += len(ids)
	}
	return marked, nil
}

// throttle applies the fact to a task, and moves its session to the throttled twin of its group, so that the task is
// marked only once. It returns task.ErrStale if the session is no longer waiting in the candidate's group.
func (tx *transaction) throttle(taskID string, c *candidate, fact task.Throttled) error {
	current, err := tx.lockTask(taskID)
	if err != nil {
		return err
	}
	throttled := c.sessionGroup
	throttled.Throttled = true
	waiting := Job{Kind: SessionJob, Subject: taskID}.row(tx.DB).Where(isPending+" AND line = ?", c.Key)
	if err := touched(waiting.Update("line", throttled.key()), task.ErrStale); err != nil {
		return err
	}
	if !c.Begun && current.Reason != "" {
		// A budget or the cap on unreviewed work also holds the task, and will hold it longer. Keep that reason.
		return nil
	}
	_, err = tx.move(current, fact)
	if errors.Is(err, task.ErrStale) {
		return nil
	}
	return err
}
