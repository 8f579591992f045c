package session

import (
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
)

// testSetup runs the setup steps of the task's base branch, and no agent.
func (s *session) testSetup(ctx context.Context) error {
	start, err := s.beginWithoutAgent(ctx)
	if err != nil {
		return err
	}
	files := s.branch.Mirror.Tree(ctx, s.task.BaseSHA)
	plan, diagnostics := repoconfig.LoadSetup(files)
	if err := files.Err(); err != nil {
		return err
	}
	if err := s.requireLabels(plan); err != nil {
		return err
	}
	if err := s.save(ctx, store.Progress{Fact: start, Events: warningsOf(diagnostics)}); err != nil {
		return err
	}
	t := s.task
	tested := task.SetupTested{}
	switch {
	case plan == nil:
		tested.Failure = "The branch " + t.BaseRef + " has no .github/workflows/copilot-setup-steps.yml."
	case plan.Obstacle != "":
		tested.Failure = plan.Obstacle
	default:
		defer s.egress.blocks.during(bySetup)()
		outcome, err := s.environment.Try(ctx, plan, workspace.Checkout{
			Branch:  t.BaseRef,
			Head:    t.BaseSHA,
			BaseRef: t.BaseRef,
			Base:    t.BaseSHA,
			Network: s.egress.network,
		})
		if err != nil {
			return err
		}
		tested.Failure = s.mask(outcome.Failure)
	}
	return s.save(ctx, store.Progress{Fact: tested})
}

// beginWithoutAgent opens the task's environment, and returns the fact that pin does.
func (s *session) beginWithoutAgent(ctx context.Context) (start task.Prepared, err error) {
	if err := s.begin(ctx); err != nil {
		return start, err
	}
	start, err = s.pin(ctx)
	if err != nil {
		return start, err
	}
	return start, s.openEnvironment(ctx)
}

// warningsOf turns the first few diagnostics into events, so that many broken files do not flood the log.
func warningsOf(diagnostics []repoconfig.Diagnostic) (events []event.Event) {
	const most = 10
	for _, problem := range diagnostics[:min(most, len(diagnostics))] {
		events = append(events,
			event.New(event.SessionWarning{WarningType: "configuration", Message: problem.String()}))
	}
	if len(diagnostics) > most {
		message := fmt.Sprintf("These are %d of the configuration's %d problems. Run handoff check to see them all.",
			most, len(diagnostics))
		events = append(events, event.New(event.SessionWarning{WarningType: "configuration", Message: message}))
	}
	return events
}
