package api

import (
	"context"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

type planApproval struct {
	Revision int `json:"revision" doc:"That of the plan that waits"`
}

type planAnswer struct {
	_          struct{} `nullable:"true"`
	State      string   `json:"state" enum:"drafting,proposed,approved"`
	Text       string   `json:"text" doc:"The agent's newest proposal"`
	Revision   int      `json:"revision"`
	ApprovedBy string   `json:"approved_by,omitempty"`
}

func planOf(t task.Task) *planAnswer {
	if !t.PlanFirst() {
		return nil
	}
	plan := &planAnswer{State: "drafting", Text: t.Plan.Text, Revision: t.Plan.Revision, ApprovedBy: t.Plan.ApprovedBy}
	if t.Plan.Approved {
		plan.State = "approved"
	} else if t.AwaitsPlanApproval() {
		plan.State = "proposed"
	}
	return plan
}

func (h *handlers) approvePlanFromAPI(ctx context.Context, in *struct {
	TaskPath
	Body planApproval
}) (task.Task, error) {
	return h.tasks.ApprovePlan(ctx, httpx.VisitorIn(ctx).User, in.ID, in.Body.Revision)
}
