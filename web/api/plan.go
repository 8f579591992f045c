package api

import (
	"context"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

type planApproval struct {
	Revision int `json:"revision" doc:"That of the plan that waits"`
}

type planEdit struct {
	Revision int    `json:"revision" doc:"That of the plan that waits"`
	Text     string `json:"text" doc:"The whole plan, in Markdown"`
}

type planAnswer struct {
	_          struct{} `nullable:"true"`
	State      string   `json:"state" enum:"drafting,proposed,approved"`
	Text       string   `json:"text" doc:"The newest proposal"`
	EditedBy   string   `json:"edited_by,omitempty" doc:"Who wrote this revision, if the agent did not"`
	Revision   int      `json:"revision"`
	ApprovedBy string   `json:"approved_by,omitempty"`
}

func planOf(t task.Task) *planAnswer {
	if !t.PlanFirst() {
		return nil
	}
	plan := &planAnswer{State: "drafting", Text: t.Plan.Text, Revision: t.Plan.Revision, ApprovedBy: t.Plan.ApprovedBy}
	plan.EditedBy = t.Plan.EditedBy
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

func (h *handlers) editPlanFromAPI(ctx context.Context, in *struct {
	TaskPath
	Body planEdit
}) (task.Task, error) {
	return h.tasks.EditPlan(ctx, httpx.VisitorIn(ctx).User, in.ID, in.Body.Revision, in.Body.Text)
}
