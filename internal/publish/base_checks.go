package publish

import (
	"context"
	"io/fs"
	"slices"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/task"
)

// baseChecks finds out whether a check on GitHub also fails without the task's work. It reads each commit once.
type baseChecks struct {
	client *github.Client
	repo   string
	// fork is the base's commit that the task's branch includes, and tip is the base's newest.
	fork, tip string
	read      map[string][]github.Check
}

func newBaseChecks(client *github.Client, t task.Task, report github.CheckReport) baseChecks {
	return baseChecks{
		client: client, repo: t.Repo, fork: t.DiffBase(), tip: report.BaseTip, read: map[string][]github.Check{},
	}
}

// fails reports whether the check fails on the base's commit that it included. A workflow of a pull request tests a
// merge with the tip, so the tip's result decides if there is one.
func (b baseChecks) fails(ctx context.Context, check github.Check) (bool, error) {
	commits := []string{b.fork}
	if check.TestsMerge() {
		commits = []string{b.tip, b.fork}
	}
	for _, commit := range commits {
		results, err := b.resultsOf(ctx, commit, check)
		if err != nil || len(results) > 0 {
			return err == nil && !slices.ContainsFunc(results, func(c github.Check) bool { return !hasFailed(c) }), err
		}
	}
	return false, nil
}

// resultsOf returns the runs of the check that judged a commit. One that was skipped or cut short judged nothing.
func (b baseChecks) resultsOf(ctx context.Context, commit string, check github.Check) ([]github.Check, error) {
	checks, known := b.read[commit]
	if !known {
		var err error
		checks, err = b.client.ReportedChecks(ctx, b.repo, commit)
		if err != nil {
			return nil, err
		}
		b.read[commit] = checks
	}
	return slices.DeleteFunc(slices.Clone(checks), func(c github.Check) bool {
		return !c.IsSameAs(check) || !c.FoundFault() && c.Outcome != "success"
	}), nil
}

// newlyBroken returns the workflows that could not start, although they can on the base. They count even if they are
// not required, because their jobs may be, and would never report.
func (b baseChecks) newlyBroken(ctx context.Context, checks []github.Check) ([]github.Check, error) {
	var broken []github.Check
	for _, check := range checks {
		if !check.CouldNotStart() {
			continue
		}
		failsOnBase, err := b.fails(ctx, check)
		if err != nil {
			return nil, err
		}
		if !failsOnBase {
			broken = append(broken, check)
		}
	}
	return broken, nil
}

// passesOnGitHub reports whether the check that failed on the commit failedOn passes on the base's tip, or has given
// way there to checks that pass, as when a job or a workflow is renamed, or a workflow can start again.
func (s *sharedCauses) passesOnGitHub(
	ctx context.Context, check task.BaseCheck, failedOn, tip string, tipFiles fs.FS,
) (bool, error) {
	client, err := s.publisher.Settings.GitHubClient(ctx)
	if err != nil {
		return false, err
	}
	report, err := client.Checks(ctx, s.repo.Name, check.Base, tip)
	if err != nil {
		return false, err
	}
	current := slices.DeleteFunc(report.All(), func(c github.Check) bool { return !c.HasReported() })
	isWanted := func(c github.Check) bool { return c.Name == check.Name }
	if slices.ContainsFunc(current, isWanted) {
		fails := func(c github.Check) bool { return isWanted(c) && c.State != github.CheckPassed }
		return !slices.ContainsFunc(current, fails), nil
	}
	earlier, err := client.ReportedChecks(ctx, s.repo.Name, failedOn)
	failed := slices.IndexFunc(earlier, isWanted)
	if err != nil || failed < 0 {
		return false, err
	}
	// While the workflow's file exists, only its own jobs can stand for the check. It may just not have run.
	file := earlier[failed].WorkflowPath()
	isGone := file != "" && !branch.Exists(tipFiles, file)
	if !isGone {
		current = slices.DeleteFunc(current, func(c github.Check) bool { return !c.SharesSourceWith(earlier[failed]) })
	}
	mayBeItsSuccessor := func(c github.Check) bool {
		isNew := !slices.ContainsFunc(earlier, c.IsSameAs)
		return c.State == github.CheckPending || c.State != github.CheckPassed && isNew
	}
	return (isGone || len(current) > 0) && !slices.ContainsFunc(current, mayBeItsSuccessor), nil
}
