package environment

import (
	"cmp"
	"context"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace"
)

// maxFailureOutput bounds the log that a report or a request for a revision quotes.
const maxFailureOutput = 8000

// FailureOf waits for the services of a workspace that nothing has used yet. It returns why the workspace is
// incomplete, or nil if it is whole.
func (s *Source) FailureOf(ctx context.Context, ready Ready) (*task.SetupFailure, error) {
	if err := ready.Services.Wait(ctx); err != nil {
		return nil, err
	}
	cause := cmp.Or(s.services.obstacle, ready.Failure)
	output := ready.Output
	if cause == "" {
		failures := ready.Services.News()
		if len(failures) == 0 {
			return nil, nil
		}
		cause = failures[0].Message
		output = describeFailures(failures)
		s.warn(output)
	}
	return s.newFailure(cause, output), nil
}

// FailureOfOwnFiles is FailureOf, but also counts a failure that the default branch's environment has hidden.
func (s *Source) FailureOfOwnFiles(ctx context.Context, ready Ready) (*task.SetupFailure, error) {
	if ready.avoided.Failure == "" {
		return s.FailureOf(ctx, ready)
	}
	failure := s.newFailure(ready.avoided.Failure, ready.avoided.Output)
	failure.FixedOnBase = true
	return failure, nil
}

func (s *Source) newFailure(cause, output string) *task.SetupFailure {
	output = s.Mask(untrusted.Visible(untrusted.WithoutANSI(output)))
	return &task.SetupFailure{
		Cause:  untrusted.Line(s.Mask(cause), 1000),
		Output: untrusted.Clip(output, maxFailureOutput),
	}
}

// MayPassNextTime reports whether the setup steps ran and failed, so that running them again could help.
func (s *Source) MayPassNextTime(outcome Outcome) bool { return outcome.Failure != "" && s.runsSteps() }

// SameDependencies reports whether the setup steps would make the same things for two commits or trees.
func (s *Source) SameDependencies(ctx context.Context, one, other string) (bool, error) {
	changed, err := s.changedInputs(ctx, s.kept, one, other)
	return len(changed) == 0, err
}

// isFixedOnDefault reports whether a checkout, on which the steps have failed, only lacks a later fix. That is so if it
// has the dependencies of an older commit of the default branch, and the steps pass on the newer one.
func (s *Source) isFixedOnDefault(ctx context.Context, c workspace.Checkout) (bool, error) {
	if c.From == nil || s.kept.Outcome.Failure != "" || c.BaseRef != s.Default.Ref {
		return false, nil
	}
	return s.SameDependencies(ctx, c.Base, c.Tree)
}
