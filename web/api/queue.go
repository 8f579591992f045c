package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

type assignee struct {
	_     struct{} `nullable:"true"`
	ID    int64    `json:"id" doc:"As in creator"`
	Name  string   `json:"name"`
	Login string   `json:"login,omitempty"`
}

func assigneeOf(p task.Person) assignee {
	return assignee{ID: p.CreatorID(), Name: p.Name, Login: p.Login}
}

func claimantOf(t task.Task) *assignee {
	if !t.Claimed() {
		return nil
	}
	return new(assigneeOf(t.Claimant))
}

type assigneeList struct {
	Assignees []assignee `json:"assignees"`
}

type reassignment struct {
	AssigneeID int64 `json:"assignee_id"`
}

func (h *handlers) routeQueueAPI(api huma.API) {
	registerTask(h, api, operation("POST "+taskRoute+"/claim", httpx.TaskWriter, http.StatusOK, "Claim a task"),
		func(ctx context.Context, in *TaskPath) (task.Task, error) {
			return h.tasks.Claim(ctx, httpx.VisitorIn(ctx).User, in.ID)
		})
	registerTask(h, api, operation("POST "+taskRoute+"/release", httpx.TaskWriter, http.StatusOK, "Release a task"),
		func(ctx context.Context, in *TaskPath) (task.Task, error) {
			return h.tasks.Release(ctx, httpx.VisitorIn(ctx).User, in.ID)
		})
	registerTask(h, api, operation("POST "+taskRoute+"/reassign", httpx.TaskWriter, http.StatusOK, "Reassign a task"),
		func(ctx context.Context, in *struct {
			TaskPath
			Body reassignment
		}) (task.Task, error) {
			return h.tasks.Reassign(ctx, in.ID, in.Body.AssigneeID)
		})
	register(api,
		operation("GET "+taskRoute+"/assignees", httpx.TaskWriter, http.StatusOK, "List who can be given a task"),
		func(ctx context.Context, in *TaskPath) (assigneeList, error) {
			_, people, err := h.resources.AssigneesOf(ctx, in.ID)
			return assigneeList{httpx.ListOf(people, assigneeOf)}, err
		})
	register(api, operation("POST "+tasksRoute+"/bulk", httpx.SignedIn, http.StatusOK, "Act on several tasks"),
		func(ctx context.Context, in *struct{ Body resource.BulkRequest }) (resource.BulkReport, error) {
			return h.resources.Bulk(ctx, in.Body)
		})
}
