package session

import (
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// gatherEvidence makes the runs that review does not wait for: whether the old tests would pass, and whether the new
// tests fail without the change.
func (s *session) gatherEvidence(ctx context.Context) error {
	if err := s.openBranch(ctx); err != nil {
		return err
	}
	report, _, err := s.branch.Inspect(ctx, s.task)
	if err != nil {
		return fmt.Errorf("inspecting the commit: %w", err)
	}
	checks, err := s.openChecker(ctx)
	if err != nil {
		return err
	}
	defer checks.close()
	gathered := task.EvidenceGathered{Commit: s.task.HeadSHA}
	gathered.Flags, err = checks.tryOldTests(ctx, report)
	if err != nil {
		return fmt.Errorf("running the checks with the old tests: %w", err)
	}
	gathered.NewTests, err = checks.tryNewTests(ctx, report)
	if err != nil {
		return fmt.Errorf("running the new tests on the base: %w", err)
	}
	gathered.BaseFailures = checks.baseFailures
	return s.save(ctx, store.Progress{Fact: gathered})
}
