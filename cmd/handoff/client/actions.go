package client

import (
	"context"

	"github.com/handoff/handoff/internal/attachment"
)

// Steer sends a task a message, which resumes it if it is idle.
func (c *Client) Steer(ctx context.Context, id, message string, files ...attachment.Upload) (Task, error) {
	body := map[string]any{"prompt": message}
	if len(files) > 0 {
		body["attachments"] = files
	}
	return c.act(ctx, id, "messages", body)
}

// Stop halts a task.
func (c *Client) Stop(ctx context.Context, id string) (Task, error) {
	return c.act(ctx, id, "stop", struct{}{})
}

// Continue resumes a stopped or escalated task.
func (c *Client) Continue(ctx context.Context, id string) (Task, error) {
	return c.act(ctx, id, "retry", struct{}{})
}

// UpdateBranch merges the current base into an idle task's branch.
func (c *Client) UpdateBranch(ctx context.Context, id string) (Task, error) {
	return c.act(ctx, id, "update-branch", struct{}{})
}

// ApproveCall approves the tool call that t is waiting on. The server refuses if the task no longer waits on that same
// call. DenyCall, ApprovePlan and ApprovePush make the same check.
func (c *Client) ApproveCall(ctx context.Context, t Task) (Task, error) {
	return c.act(ctx, t.ID, "answer", map[string]any{"question_id": t.Question.ID, "approve": true})
}

// DenyCall refuses the tool call that t is waiting on. advice, which may be empty, says what to do instead.
func (c *Client) DenyCall(ctx context.Context, t Task, advice string) (Task, error) {
	return c.act(ctx, t.ID, "answer", map[string]any{"question_id": t.Question.ID, "approve": false, "answer": advice})
}

// ApprovePlan approves the revision of the plan that is in t.
func (c *Client) ApprovePlan(ctx context.Context, t Task) (Task, error) {
	return c.act(ctx, t.ID, "approve-plan", map[string]any{"revision": t.Plan.Revision})
}

// ApprovePush approves the push of the held commit that is in t.
func (c *Client) ApprovePush(ctx context.Context, t Task) (Task, error) {
	return c.act(ctx, t.ID, "approve-push", map[string]any{"commit": t.HeldPush.Commit})
}

func (c *Client) act(ctx context.Context, id, action string, body any) (t Task, err error) {
	err = c.post(ctx, taskPath(id)+"/"+action, body, &t)
	return t, err
}
