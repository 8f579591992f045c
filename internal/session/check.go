package session

import (
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// check inspects the task's commit, and has the repository's checks and the validating tools judge it.
func (s *session) check(ctx context.Context) error {
	report, err := s.inspect(ctx)
	if err != nil {
		return err
	}
	checks, err := s.openChecker(ctx)
	if err != nil {
		return err
	}
	defer checks.close()
	if checks.environment != nil && s.task.Rules.Tools.SecondOpinion {
		checks.sharedSetup = checks.environment.ShareSetup()
	}
	finished, err := s.validate(ctx, checks, report)
	if err != nil {
		return err
	}
	return s.save(ctx, store.Progress{Fact: finished})
}

// inspect reads the diff of the task's commit, and stores the flags that it finds.
func (s *session) inspect(ctx context.Context) (report evidence.Report, err error) {
	if err := s.openBranch(ctx); err != nil {
		return report, err
	}
	moved, err := s.branch.Refork(ctx, s.task)
	if err == nil && moved != nil {
		err = s.save(ctx, *moved)
	}
	if err != nil {
		return report, fmt.Errorf("finding where the branch leaves its base: %w", err)
	}
	report, inspected, err := s.branch.Inspect(ctx, s.task)
	if err != nil {
		return report, fmt.Errorf("inspecting the commit: %w", err)
	}
	if s.task.HeadSHA == s.task.BaseSHA { // The agent left an adopted branch as it was, so no turn has stored a diff.
		inspected.Diff, err = s.branch.Diff(ctx, s.task.DiffBase(), s.task.HeadSHA)
		if err != nil {
			return report, fmt.Errorf("reading the branch's diff: %w", err)
		}
	}
	return report, s.save(ctx, inspected)
}

// openChecker returns the checker of the task's commit. It needs a sandbox only if there is something to run.
func (s *session) openChecker(ctx context.Context) (*checker, error) {
	changed, err := changedSetup(ctx, s.branch, s.task)
	if err != nil {
		return nil, err
	}
	if len(s.task.Rules.Checks) == 0 && changed == nil {
		return &checker{task: s.task}, nil
	}
	if err := s.requireSandbox(ctx); err != nil {
		return nil, err
	}
	if err := s.openEnvironment(ctx); err != nil {
		return nil, err
	}
	checks := s.newChecker()
	checks.changedSetup = changed
	if changed == nil || changed.Obstacle != "" {
		return checks, nil
	}
	// The agent chose the services' images, so the firewall decides where they may come from.
	checks.draft, err = s.environment.Draft(ctx, changed, s.egress.firewall.Client(&s.egress.task, nil).Transport)
	return checks, err
}

// newChecker returns a checker that uses the default branch's setup steps. The environment must be open.
func (s *session) newChecker() *checker {
	values, _ := s.shellValues()
	log := func(ctx context.Context, e event.Event) error {
		_, err := s.lease.Save(ctx, store.Progress{Events: []event.Event{e}})
		return err
	}
	return &checker{
		task:         s.task,
		branch:       s.branch,
		environment:  s.environment,
		shared:       s.sharedBaseResults(),
		baseFailures: s.task.BaseFailures,
		baseSymptoms: s.task.BaseSymptoms,
		checkOutWith: s.checkOutWith,
		log:          log,
		runner: checkRunner{
			checks:      checksToRun(s.task.Rules),
			values:      values,
			mask:        s.mask,
			blocks:      s.egress.blocks,
			environment: s.environment,
			log:         log,
		},
	}
}

// resultOfSetup presents a run of the setup steps as a check. A nil failure means that they passed.
func resultOfSetup(failure *task.SetupFailure) task.CheckResult {
	result := task.CheckResult{Name: task.SetupCheck, Source: task.InSandbox, Passed: true, Outcome: "passed"}
	if failure != nil {
		result.Passed = false
		result.Outcome = "failed"
		result.Output = failure.Cause + "\n" + failure.Output
	}
	return result
}
