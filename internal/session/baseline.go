package session

import (
	"context"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// runBaseline prepares the default branch's environment as any task would, so that the next one starts from it. Then
// it runs the checks there.
func (c checker) runBaseline(ctx context.Context) error {
	s := c.session
	start, err := s.beginWithoutAgent(ctx)
	if err != nil {
		return err
	}
	base := s.task.BaseSHA
	fresh, err := s.checkOut(ctx, base, base)
	if err != nil {
		return err
	}
	defer fresh.Close()
	if err := s.save(ctx, store.Progress{Fact: start}); err != nil {
		return err
	}
	failure, err := s.environment.FailureOf(ctx, fresh)
	if err != nil {
		return err
	}
	var finished task.BaselineFinished
	if failure != nil {
		finished.Results = append(finished.Results, resultOfSetup(failure))
	}
	err = c.runChecksIn(ctx, fresh, base, base, func(result task.CheckResult) error {
		finished.Results = append(finished.Results, result)
		return s.save(ctx, store.Progress{Events: []event.Event{result.Event(base)}})
	})
	if err != nil {
		return err
	}
	return s.save(ctx, store.Progress{Fact: finished})
}
