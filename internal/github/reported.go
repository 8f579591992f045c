package github

import (
	"cmp"
	"context"
	"slices"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// reported returns all the checks of a commit that are not superseded. GitHub keeps them in three systems: workflow
// runs, check runs and commit statuses. partial is as in CheckReport.
func (r repoClient) reported(ctx context.Context, sha string) (checks []Check, partial bool, _ error) {
	// Workflow runs are read first, so that a run that has finished has all of its jobs in the next listing.
	workflows, err := r.workflowRuns(ctx, sha)
	seesActions := err == nil
	if err != nil && !IsUnavailable(err) {
		return nil, false, err
	}
	runs, err := r.checkRuns(ctx, sha)
	if IsUnavailable(err) && seesActions {
		partial = true
		runs, err = r.jobsAsCheckRuns(ctx, workflows)
	}
	if err != nil {
		return nil, false, err
	}
	statuses, err := r.statuses(ctx, sha)
	return append(currentChecks(runs, workflows), statuses...), partial, err
}

func (r repoClient) checkRuns(ctx context.Context, sha string) ([]*gh.CheckRun, error) {
	runs, err := allPages(func(page gh.ListOptions) ([]*gh.CheckRun, *gh.Response, error) {
		list, resp, err := r.api.Checks.ListCheckRunsForRef(ctx, r.owner, r.name, sha,
			&gh.ListCheckRunsOptions{ListOptions: page})
		return cmp.Or(list, &gh.ListCheckRunsResults{}).CheckRuns, resp, err
	})
	return runs, r.classify(err, "listing the check runs of %s in %s", sha, r)
}

// statuses returns the newest status of each name.
func (r repoClient) statuses(ctx context.Context, sha string) ([]Check, error) {
	// Unlike the combined status, this listing says who posted each status. The newest status comes first.
	statuses, err := allPages(func(page gh.ListOptions) ([]*gh.RepoStatus, *gh.Response, error) {
		return r.api.Repositories.ListStatuses(ctx, r.owner, r.name, sha, &page)
	})
	var checks []Check
	seen := map[string]bool{}
	for _, status := range statuses {
		name := strings.ToLower(status.GetContext())
		if !seen[name] {
			seen[name] = true
			checks = append(checks, checkFromStatus(status))
		}
	}
	return checks, r.classify(err, "listing the statuses of %s in %s", sha, r)
}

// currentChecks returns the check runs that are not superseded. It adds a check for each workflow run whose jobs do not
// show that it is unfinished or has failed: a job with `needs:` has no check run until it is queued, and a workflow
// that cannot start has none at all.
func currentChecks(runs []*gh.CheckRun, workflows []*workflowRun) []Check {
	bySuite := map[int64]*workflowRun{}
	for _, workflow := range workflows {
		bySuite[workflow.Suite] = workflow
	}
	all := convert(runs, func(run *gh.CheckRun) Check { return checkFromRun(run, bySuite[run.CheckSuite.GetID()]) })
	var current []Check
	for _, check := range all {
		if !check.isSuperseded(all, workflows) {
			current = append(current, check)
		}
	}
	for _, workflow := range workflows {
		whole := workflow.check()
		shownByJob := slices.ContainsFunc(all, func(job Check) bool {
			isUnfinished := job.run.GetStatus() != "completed"
			return job.workflow == workflow && (isUnfinished || !workflow.isActive() && job.State != CheckPassed)
		})
		repeated := slices.ContainsFunc(workflows, func(later *workflowRun) bool {
			return later.repeats(workflow) || whole.wasCancelled() && later.follows(workflow)
		})
		if whole.State != CheckPassed && !shownByJob && (workflow.isActive() || !repeated) {
			current = append(current, whole)
		}
	}
	return current
}

// isSuperseded reports whether a later run on the same commit stands for this check run, or is about to. A run that a
// concurrency group cancelled must not be rerun meanwhile, because that would cancel the later one.
func (c Check) isSuperseded(others []Check, workflows []*workflowRun) bool {
	underWay := slices.ContainsFunc(workflows, func(later *workflowRun) bool {
		return later.isActive() && (c.wasCancelled() && later.follows(c.workflow) ||
			c.State == CheckFailed && later.repeats(c.workflow))
	})
	return underWay || slices.ContainsFunc(others, func(other Check) bool { return other.replaces(c) })
}

// replaces reports whether the check run is a later result of the same check. Check runs that only share a name all
// count, because they may belong to different workflows.
func (c Check) replaces(earlier Check) bool {
	switch {
	case c.Name != earlier.Name || c.RunID <= earlier.RunID || c.run.App.GetID() != earlier.run.App.GetID():
		return false
	case c.Outcome == "skipped" && earlier.State == CheckFailed:
		return false // A job that did not run has mended nothing.
	case earlier.wasCancelled() || c.run.App.GetSlug() != actionsSlug:
		return true
	}
	return c.workflow.repeats(earlier.workflow)
}
