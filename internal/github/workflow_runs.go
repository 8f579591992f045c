package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	gh "github.com/google/go-github/v62/github"
)

// workflowRun is a run of an Actions workflow. It replaces go-github's type, which has no path.
type workflowRun struct {
	ID                                    int64
	Name, Path, Event, Status, Conclusion string
	Workflow                              int64  `json:"workflow_id"`
	Suite                                 int64  `json:"check_suite_id"`
	URL                                   string `json:"html_url"`
}

// isActive is false for nil, which stands for a check outside Actions.
func (w *workflowRun) isActive() bool { return w != nil && w.Status != "completed" }

// follows reports whether w is a later run of the same workflow.
func (w *workflowRun) follows(earlier *workflowRun) bool {
	return w != nil && earlier != nil && w.Workflow == earlier.Workflow && w.ID > earlier.ID
}

// repeats reports whether w is a later run of the same workflow for the same kind of event, as after a title's edit.
func (w *workflowRun) repeats(earlier *workflowRun) bool {
	return w.follows(earlier) && w.Event == earlier.Event
}

func (w *workflowRun) isForPullRequest() bool {
	return w != nil && strings.HasPrefix(w.Event, "pull_request")
}

// check presents the whole run as a check.
func (w *workflowRun) check() Check {
	check := Check{
		Name: cmp.Or(w.Name, w.Path), State: CheckPending, Outcome: w.Status, URL: w.URL, RunID: w.ID, workflow: w,
	}
	if !w.isActive() {
		check.Outcome = w.Conclusion
		check.State = stateOf(w.Conclusion)
	}
	return check.withAction()
}

type workflowRunList struct {
	Runs []*workflowRun `json:"workflow_runs"`
}

func (r repoClient) workflowRuns(ctx context.Context, sha string) ([]*workflowRun, error) {
	runs, err := allPages(func(page gh.ListOptions) ([]*workflowRun, *gh.Response, error) {
		var list workflowRunList
		path := fmt.Sprintf("/actions/runs?head_sha=%s&page=%d&per_page=%d", sha, page.Page, page.PerPage)
		resp, err := r.send(ctx, http.MethodGet, path, nil, &list)
		return list.Runs, resp, err
	})
	return runs, r.classify(err, "listing the workflow runs of %s in %s", sha, r)
}

// runsOnPullRequests reports whether a pull request has ever started a workflow in the repository.
func (r repoClient) runsOnPullRequests(ctx context.Context) (bool, error) {
	var list workflowRunList
	_, err := r.readIfOffered(ctx, "/actions/runs?event=pull_request&per_page=1", "the workflow runs", &list)
	return len(list.Runs) > 0, err
}

// hasWorkflows reports whether the repository has an active workflow of its own.
func (r repoClient) hasWorkflows(ctx context.Context) (bool, error) {
	workflows, err := allPages(func(page gh.ListOptions) ([]*gh.Workflow, *gh.Response, error) {
		list, resp, err := r.api.Actions.ListWorkflows(ctx, r.owner, r.name, &page)
		return cmp.Or(list, &gh.Workflows{}).Workflows, resp, err
	})
	err = r.classify(err, "listing the workflows of %s", r)
	if IsUnavailable(err) {
		return false, nil
	}
	// GitHub lists its own jobs too, such as Dependabot's and Pages', under dynamic/.
	return slices.ContainsFunc(workflows, func(w *gh.Workflow) bool {
		return w.GetState() == "active" && strings.HasPrefix(w.GetPath(), ".github/workflows/")
	}), err
}

// jobsAsCheckRuns returns the runs' jobs in the form of check runs, for a token that cannot read the real ones.
func (r repoClient) jobsAsCheckRuns(ctx context.Context, runs []*workflowRun) ([]*gh.CheckRun, error) {
	var checkRuns []*gh.CheckRun
	for _, run := range runs {
		jobs, err := allPages(func(page gh.ListOptions) ([]*gh.WorkflowJob, *gh.Response, error) {
			list, resp, err := r.api.Actions.ListWorkflowJobs(ctx, r.owner, r.name, run.ID,
				&gh.ListWorkflowJobsOptions{ListOptions: page})
			return cmp.Or(list, &gh.Jobs{}).Jobs, resp, err
		})
		if err != nil {
			return nil, r.classify(err, "listing the jobs of %s in %s", run.Name, r)
		}
		for _, job := range jobs {
			checkRuns = append(checkRuns, &gh.CheckRun{
				ID: job.ID, Name: job.Name, Status: job.Status, Conclusion: job.Conclusion, HTMLURL: job.HTMLURL,
				CompletedAt: job.CompletedAt, App: &gh.App{Slug: new(actionsSlug)},
				CheckSuite: &gh.CheckSuite{ID: &run.Suite},
			})
		}
	}
	return checkRuns, nil
}
