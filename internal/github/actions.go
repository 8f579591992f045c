package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/handoff/handoff/internal/fault"
)

// Rerun starts the Actions job of a finished check again. The new attempt appears as a check with another RunID. The
// fault is deterministic if rerunning is not permitted, and transient while the job's workflow is still running.
func (c *Client) Rerun(ctx context.Context, repo string, check Check) error {
	r, err := c.forRepo(repo)
	if err != nil {
		return err
	}
	// Outside Actions, only the app that created a check run may ask GitHub to rerun it.
	if check.RunID == 0 || (check.run != nil && check.run.App.GetSlug() != actionsSlug) {
		return fault.Permanent("Run it again in the service that reports it.",
			"%s is not a job of GitHub Actions, so Handoff cannot rerun it", check.Name)
	}
	_, err = r.send(ctx, http.MethodPost, fmt.Sprintf("/actions/jobs/%d/rerun", check.jobID()), nil, nil)
	err = r.classify(err, "rerunning %s in %s", check.Name, r)
	if refusal, ok := errors.AsType[*apiError](err); ok && refusal.says("already running") {
		return &fault.Fault{Kind: fault.Transient, Err: err}
	}
	return err
}

// WorkflowTokenWrites reports whether a workflow's GITHUB_TOKEN may write by default. It returns false if Handoff's
// credential may not read that setting.
func (c *Client) WorkflowTokenWrites(ctx context.Context, repo string) (bool, error) {
	r, err := c.forRepo(repo)
	if err != nil {
		return false, err
	}
	var settings struct {
		Default string `json:"default_workflow_permissions"`
	}
	_, err = r.readIfOffered(ctx, "/actions/permissions/workflow", "the workflow permissions", &settings)
	return settings.Default == "write", err
}
