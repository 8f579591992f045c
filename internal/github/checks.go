package github

import (
	"cmp"
	"context"
	"slices"

	gh "github.com/google/go-github/v62/github"
)

// CheckState is the verdict of one check.
type CheckState string

// The verdicts. A neutral or skipped run has passed.
const (
	CheckPending CheckState = "pending"
	// CheckWaiting means that only a person can make the check run.
	CheckWaiting CheckState = "waiting"
	CheckPassed  CheckState = "passed"
	CheckFailed  CheckState = "failed"
)

// Check is a check run, a commit status, a workflow run whose jobs do not show its state, or a required check that has
// not reported.
type Check struct {
	Name  string
	State CheckState
	// Outcome is GitHub's status or conclusion, such as in_progress or timed_out. It is "expected" for a required check
	// that has not reported.
	Outcome, URL string
	// Action says who must do what, for a check that is CheckWaiting.
	Action   string
	Required bool
	// RunID is the check run's ID, which a rerun changes. It is zero for a status.
	RunID int64

	// A check run has run, and a status has status. Only checks in Actions have workflow.
	run      *gh.CheckRun
	status   *gh.RepoStatus
	workflow *workflowRun
}

// HasReported is false for a required check that GitHub still expects.
func (c Check) HasReported() bool { return c.Outcome != expectedOutcome }

// WasCutShort reports whether the check was cancelled or timed out, which says nothing about the commit.
func (c Check) WasCutShort() bool { return c.wasCancelled() || c.Outcome == "timed_out" }

// FoundFault reports whether the check ran to its end and failed.
func (c Check) FoundFault() bool { return c.State == CheckFailed && !c.WasCutShort() }

// InActions reports whether the check is a job or a run of a workflow.
func (c Check) InActions() bool { return c.workflow != nil || c.run.GetApp().GetSlug() == actionsSlug }

// SharesRunWith reports whether both checks belong to one workflow run.
func (c Check) SharesRunWith(other Check) bool {
	return c.workflow != nil && c.workflow == other.workflow
}

// InActiveRun reports whether the check belongs to a workflow run that has not finished.
func (c Check) InActiveRun() bool { return c.workflow.isActive() }

// TestsMerge reports whether the check ran on a merge with the base's newest commit, as workflows of pull requests do.
func (c Check) TestsMerge() bool { return c.workflow.isForPullRequest() }

// CouldNotStart reports whether the check is a workflow run that failed although none of its jobs did.
func (c Check) CouldNotStart() bool { return c.run == nil && c.workflow != nil && c.FoundFault() }

// IsSameAs reports whether both are results of one check, perhaps on different commits.
func (c Check) IsSameAs(other Check) bool {
	if c.workflow != nil && other.workflow != nil {
		return c.Name == other.Name && c.workflow.Path == other.workflow.Path
	}
	return c.Name == other.Name && c.run.GetApp().GetSlug() == other.run.GetApp().GetSlug()
}

// SharesSourceWith reports whether one workflow, app or poster of statuses reported both, under whatever names.
func (c Check) SharesSourceWith(other Check) bool {
	return c.WorkflowPath() == other.WorkflowPath() &&
		(c.workflow != nil || c.run.GetApp().GetSlug() == other.run.GetApp().GetSlug()) &&
		c.status.GetCreator().GetLogin() == other.status.GetCreator().GetLogin()
}

// WorkflowPath returns the file of the check's workflow, or "" if it has none.
func (c Check) WorkflowPath() string {
	if c.workflow == nil {
		return ""
	}
	return c.workflow.Path
}

func (c Check) wasCancelled() bool { return c.Outcome == "cancelled" || c.Outcome == "stale" }

// CheckReport holds the checks that count for a commit, sorted by name. All must pass, and names may repeat.
type CheckReport struct {
	Checks      []Check
	HasRequired bool
	// Optional has the reported checks that do not count, because others are required.
	Optional []Check
	// CodeScanning has the checks that sum up code scanning, whether or not they count.
	CodeScanning []Check
	// Partial means that the token cannot read check runs, so that only Actions' jobs and statuses were seen.
	Partial bool
	// BaseTip is the base branch's newest commit.
	BaseTip string
}

// All returns the checks, whether or not they count.
func (r CheckReport) All() []Check { return slices.Concat(r.Checks, r.Optional) }

// Checks returns the checks that base requires of the commit sha, or all reported ones if it requires none.
func (c *Client) Checks(ctx context.Context, repo, base, sha string) (CheckReport, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return CheckReport{}, err
	}
	branch, err := r.branch(ctx, base)
	if err != nil {
		return CheckReport{}, err
	}
	required, err := r.requirements(ctx, base, branch)
	if err != nil {
		return CheckReport{}, err
	}
	checks, partial, err := r.reported(ctx, sha)
	if err != nil {
		return CheckReport{}, err
	}
	report := countChecks(checks, required)
	report.Partial = partial
	report.BaseTip = branch.Commit.SHA
	for _, check := range checks {
		if check.isCodeScanning() {
			report.CodeScanning = append(report.CodeScanning, check)
		}
	}
	slices.SortStableFunc(report.Checks, func(a, b Check) int { return cmp.Compare(a.Name, b.Name) })
	return report, nil
}

// ReportedChecks returns all the checks of a commit, whatever any branch requires.
func (c *Client) ReportedChecks(ctx context.Context, repo, sha string) ([]Check, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return nil, err
	}
	checks, _, err := r.reported(ctx, sha)
	return checks, err
}

// ExpectsChecks reports whether the repository seems to have CI that is not among the checks seen so far. It looks for
// workflows, for workflows of pull requests if the commit has one, and for other services' checks on baseSHA.
func (c *Client) ExpectsChecks(ctx context.Context, repo, baseSHA string, seen []Check, hasPull bool) (bool, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return false, err
	}
	seen = slices.DeleteFunc(slices.Clone(seen), func(c Check) bool { return c.Outcome == "skipped" })
	expected := false
	switch {
	case !slices.ContainsFunc(seen, Check.InActions):
		expected, err = r.hasWorkflows(ctx)
	case hasPull && !slices.ContainsFunc(seen, Check.TestsMerge):
		expected, err = r.runsOnPullRequests(ctx)
	}
	if expected || err != nil {
		return expected, err
	}
	runs, err := r.checkRuns(ctx, baseSHA)
	if err != nil && !IsUnavailable(err) {
		return false, err
	}
	statuses, err := r.statuses(ctx, baseSHA)
	return slices.ContainsFunc(append(currentChecks(runs, nil), statuses...), func(onBase Check) bool {
		if onBase.InActions() {
			return !slices.ContainsFunc(seen, Check.InActions)
		}
		return !slices.ContainsFunc(seen, onBase.IsSameAs)
	}), err
}

func checkFromRun(run *gh.CheckRun, workflow *workflowRun) Check {
	check := Check{
		Name:     run.GetName(),
		State:    CheckPending,
		Outcome:  run.GetStatus(),
		URL:      run.GetHTMLURL(),
		RunID:    run.GetID(),
		run:      run,
		workflow: workflow,
	}
	if run.GetStatus() == "completed" {
		check.Outcome = run.GetConclusion()
		check.State = stateOf(check.Outcome)
	}
	return check.withAction()
}

func checkFromStatus(status *gh.RepoStatus) Check {
	outcome := status.GetState()
	return Check{
		Name:    status.GetContext(),
		State:   stateOf(outcome),
		Outcome: outcome,
		URL:     status.GetTargetURL(),
		status:  status,
	}.withAction()
}

// withAction makes the check CheckWaiting if a person must act.
func (c Check) withAction() Check {
	c.Action = c.whoMustAct()
	if c.Action != "" {
		c.State = CheckWaiting
	}
	return c
}

func stateOf(outcome string) CheckState {
	switch outcome {
	case "success", "neutral", "skipped":
		return CheckPassed
	case "pending":
		return CheckPending
	}
	return CheckFailed
}
