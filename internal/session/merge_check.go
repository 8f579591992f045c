package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// mergeRounds is how often a merged result is checked for one request, if the base moves each time.
const mergeRounds = 5

// Merger makes a merge whose result has passed the checks. review.Service is one, and has the contract.
type Merger interface {
	FinishMerge(ctx context.Context, lease *store.Lease, passedTree string) error
}

// checkMerge runs the checks on the task's commit merged into the newest base, and has the merge made if they pass.
func (s *session) checkMerge(ctx context.Context) error {
	if err := s.openBranch(ctx); err != nil {
		return err
	}
	t := s.task
	for range mergeRounds {
		merge, err := s.branch.Candidate(ctx, t, t.Review.MergeCheck.By)
		if err != nil {
			return fmt.Errorf("merging the branch into %s: %w", t.BaseRef, err)
		}
		passed := ""
		if merge.NeedsChecks {
			s.note(ctx, event.SessionInfo{
				InfoType: "check",
				Message: fmt.Sprintf("Checking the merge with %s, at %s, as %s.", t.BaseRef, task.Short(merge.Before),
					task.Short(merge.Commit)),
			})
			failures, err := s.failuresOf(ctx, t.AsMerged(merge.Commit, merge.Before, s.branch.Repo.Rules.Checks))
			if err != nil {
				return err
			}
			if len(failures) > 0 {
				problem := fmt.Sprintf("The checks fail once this is merged with %s, at %s.", t.BaseRef,
					task.Short(merge.Before))
				return s.save(ctx, store.Progress{Fact: task.MergeFailed{Problem: problem, Failures: failures}})
			}
			passed = merge.Tree
		}
		if err := s.runner.Merger.FinishMerge(ctx, s.lease, passed); !errors.Is(err, branch.ErrUnchecked) {
			return err
		}
	}
	problem := fmt.Sprintf("%s moved %d times while the checks ran. Merge again.", t.BaseRef, mergeRounds)
	return s.save(ctx, store.Progress{Fact: task.MergeFailed{Problem: problem}})
}

// failuresOf returns the checks that fail on a merged result. They run as they would on a commit of the task's own.
func (s *session) failuresOf(ctx context.Context, merged task.Task) ([]task.CheckResult, error) {
	stored := s.task
	s.task = merged
	defer func() { s.task = stored }()
	checks, err := s.openChecker(ctx)
	if err != nil {
		return nil, err
	}
	defer checks.close()
	finished := task.LocalChecksFinished{Commit: merged.HeadSHA}
	if _, err := checks.checkHead(ctx, &finished); err != nil {
		return nil, fmt.Errorf("checking the merged result: %w", err)
	}
	return task.Verdict{Results: finished.Results}.Failures(), nil
}
