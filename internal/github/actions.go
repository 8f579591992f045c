package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/handoff/handoff/internal/fault"
)

// Rerun starts the unsuccessful jobs of a check's workflow run again. Each new attempt appears as a check with another
// RunID. The fault is deterministic if rerunning is not permitted, and transient while the workflow run is active.
func (c *Client) Rerun(ctx context.Context, repo string, check Check) error {
	r, err := c.forRepo(repo)
	if err != nil {
		return err
	}
	// Outside Actions, only the app that created a check run may ask GitHub to rerun it.
	if check.workflow == nil {
		return fault.Permanent("Run it again in the service that reports it.",
			"%s is not in a workflow run that Handoff can see, so Handoff cannot rerun it", check.Name)
	}
	path := fmt.Sprintf("/actions/runs/%d/rerun-failed-jobs", check.workflow.ID)
	if check.run == nil {
		path = fmt.Sprintf("/actions/runs/%d/rerun", check.workflow.ID) // It ended before it had a job that failed.
	}
	_, err = r.send(ctx, http.MethodPost, path, nil, nil)
	err = r.classify(err, "rerunning %s in %s", check.Name, r)
	if refusal, ok := errors.AsType[*apiError](err); ok && refusal.says("already running") {
		return &fault.Fault{Kind: fault.Transient, Err: err}
	}
	return err
}

// WorkflowTokenWrites reports whether a workflow's GITHUB_TOKEN may write by default. Only an admin may read that
// setting. If Handoff may not, it assumes that the token writes.
func (c *Client) WorkflowTokenWrites(ctx context.Context, repo string) (bool, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return false, err
	}
	var settings struct {
		Default string `json:"default_workflow_permissions"`
	}
	offered, err := r.readIfOffered(ctx, "/actions/permissions/workflow", "the workflow permissions", &settings)
	return !offered || settings.Default == "write", err
}
