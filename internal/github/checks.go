package github

import (
	"cmp"
	"context"
	"slices"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// CheckState is the verdict of one check.
type CheckState string

// The verdicts. A neutral or skipped run has passed.
const (
	CheckPending CheckState = "pending"
	CheckPassed  CheckState = "passed"
	CheckFailed  CheckState = "failed"
)

// Check is a check run, a commit status, or a required check that has not reported.
type Check struct {
	Name  string
	State CheckState
	// Outcome is GitHub's status or conclusion, such as in_progress or timed_out. It is "expected" for a required check
	// that has not reported.
	Outcome, URL string
	Required     bool
	// RunID is the check run's ID, which a rerun changes. It is zero for a status.
	RunID int64

	// Exactly one of these is set on a check that has reported.
	run    *gh.CheckRun
	status *gh.RepoStatus
}

// CheckReport holds the checks that count for a commit, sorted by name. All must pass, and names may repeat.
type CheckReport struct {
	Checks      []Check
	HasRequired bool
	// CodeScanning has the checks that sum up code scanning, whether or not they count.
	CodeScanning []Check
}

// Checks returns the checks that base requires of the commit sha, or all reported ones if it requires none.
func (c *Client) Checks(ctx context.Context, repo, base, sha string) (CheckReport, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return CheckReport{}, err
	}
	required, err := r.requirements(ctx, base)
	if err != nil {
		return CheckReport{}, err
	}
	checks, err := r.reported(ctx, sha)
	if err != nil {
		return CheckReport{}, err
	}
	var scanning []Check
	for _, check := range checks {
		if check.isCodeScanning() {
			scanning = append(scanning, check)
		}
	}
	if len(required) > 0 {
		checks = onlyRequired(checks, required)
	}
	slices.SortStableFunc(checks, func(a, b Check) int { return cmp.Compare(a.Name, b.Name) })
	return CheckReport{Checks: checks, HasRequired: len(required) > 0, CodeScanning: scanning}, nil
}

// ExpectsChecks reports whether the repository seems to have CI: an active workflow, or any check on baseSHA.
func (c *Client) ExpectsChecks(ctx context.Context, repo, baseSHA string) (bool, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return false, err
	}
	workflows, err := allPages(func(page gh.ListOptions) ([]*gh.Workflow, *gh.Response, error) {
		list, resp, err := r.api.Actions.ListWorkflows(ctx, r.owner, r.name, &page)
		return cmp.Or(list, &gh.Workflows{}).Workflows, resp, err
	})
	err = r.classify(err, "listing the workflows of %s", r)
	if err != nil && !IsUnavailable(err) {
		return false, err
	}
	for _, workflow := range workflows {
		// GitHub lists its own jobs too, such as Dependabot's and Pages', under dynamic/.
		if workflow.GetState() == "active" && strings.HasPrefix(workflow.GetPath(), ".github/workflows/") {
			return true, nil
		}
	}
	checks, err := r.reported(ctx, baseSHA)
	return len(checks) > 0, err
}

// reported returns a commit's check runs and commit statuses, which GitHub keeps in separate systems.
func (r repoClient) reported(ctx context.Context, sha string) ([]Check, error) {
	runs, err := allPages(func(page gh.ListOptions) ([]*gh.CheckRun, *gh.Response, error) {
		list, resp, err := r.api.Checks.ListCheckRunsForRef(ctx, r.owner, r.name, sha,
			&gh.ListCheckRunsOptions{ListOptions: page})
		return cmp.Or(list, &gh.ListCheckRunsResults{}).CheckRuns, resp, err
	})
	if err != nil {
		return nil, r.classify(err, "listing the check runs of %s in %s", sha, r)
	}
	// Unlike the combined status, this listing says who posted each status. The newest status comes first.
	statuses, err := allPages(func(page gh.ListOptions) ([]*gh.RepoStatus, *gh.Response, error) {
		return r.api.Repositories.ListStatuses(ctx, r.owner, r.name, sha, &page)
	})
	if err != nil {
		return nil, r.classify(err, "listing the statuses of %s in %s", sha, r)
	}
	var checks []Check
	for _, run := range runs {
		if !superseded(run, runs) {
			checks = append(checks, checkFromRun(run))
		}
	}
	seen := map[string]bool{}
	for _, status := range statuses {
		if name := strings.ToLower(status.GetContext()); !seen[name] {
			seen[name] = true
			checks = append(checks, checkFromStatus(status))
		}
	}
	return checks, nil
}

// superseded reports whether run was cancelled in favour of a newer run, as happens in a concurrency group. Other runs
// that share a name all count, because they may belong to different workflows.
func superseded(run *gh.CheckRun, runs []*gh.CheckRun) bool {
	cancelled := run.GetConclusion() == "cancelled" || run.GetConclusion() == "stale"
	return cancelled && slices.ContainsFunc(runs, func(other *gh.CheckRun) bool {
		return other.GetID() > run.GetID() && other.GetName() == run.GetName() && other.App.GetID() == run.App.GetID()
	})
}

func checkFromRun(run *gh.CheckRun) Check {
	check := Check{
		Name:    run.GetName(),
		State:   CheckPending,
		Outcome: run.GetStatus(),
		URL:     run.GetHTMLURL(),
		RunID:   run.GetID(),
		run:     run,
	}
	if run.GetStatus() == "completed" {
		check.Outcome = run.GetConclusion()
		check.State = verdict(check.Outcome)
	}
	return check
}

func checkFromStatus(status *gh.RepoStatus) Check {
	outcome := status.GetState()
	return Check{
		Name:    status.GetContext(),
		State:   verdict(outcome),
		Outcome: outcome,
		URL:     status.GetTargetURL(),
		status:  status,
	}
}

func verdict(outcome string) CheckState {
	switch outcome {
	case "success", "neutral", "skipped":
		return CheckPassed
	case "pending":
		return CheckPending
	}
	return CheckFailed
}
