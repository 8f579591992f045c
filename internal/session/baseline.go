package session

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// runBaseline prepares the default branch's environment as any task would, so that the next one starts from it. Then
// it runs the checks there, shares their results, and has the caches warmed.
func (s *session) runBaseline(ctx context.Context) error {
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
	warnings := submoduleWarnings(fresh.MissingSubmodules, fresh.Layout())
	if err := s.save(ctx, store.Progress{Fact: start, Events: warnings}); err != nil {
		return err
	}
	var finished task.BaselineFinished
	checks := s.newChecker()
	failure, err := checks.checkBase(ctx, fresh, func(run checkRun) error {
		finished.Results = append(finished.Results, run.Result)
		return checks.log(ctx, run.Result.Event(base))
	})
	if err != nil {
		return err
	}
	s.environment.WarmFrom(ctx, s.task.Rules.Checks, base, fresh)
	if failure != nil {
		finished.Results = slices.Insert(finished.Results, 0, resultOfSetup(failure))
	}
	return s.save(ctx, store.Progress{Fact: finished})
}
