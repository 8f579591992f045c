package web

import (
	"context"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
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

func (s *server) approvePlan(c *gin.Context) error {
	return s.act(func(ctx context.Context, by store.User, id string) (task.Task, error) {
		return s.tasks.ApprovePlan(ctx, by, id, postedNumber[int](c, "revision"))
	})(c)
}

func (s *server) approvePlanFromAPI(ctx context.Context, in *struct {
	TaskPath
	Body planApproval
}) (task.Task, error) {
	return s.tasks.ApprovePlan(ctx, visitorIn(ctx).User, in.ID, in.Body.Revision)
}
