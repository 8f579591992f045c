package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

//nolint:lll // A struct tag cannot be split.
type taskRecord struct {
	TaskID    string                `json:"task_id"`
	Requester namedReference        `json:"requester"`
	Prompt    string                `json:"prompt"`
	Agent     string                `json:"agent" doc:"Empty for the default agent"`
	Pins      []task.Pin            `json:"pins" doc:"The commits that profiles, instructions, skills and hooks were read from"`
	Commits   []string              `json:"commits"`
	Terms     []review.DatedTerms   `json:"terms" doc:"At the start, and each time that they had changed"`
	Models    []string              `json:"models"`
	Tools     []review.ToolUse      `json:"tools"`
	Decisions []review.Decision     `json:"decisions"`
	Recalls   []review.Recall       `json:"memories" doc:"The facts that the agent and the second opinion were given, each time that they changed"`
	Audit     []resource.AuditEntry `json:"audit"`
}

func (h *handlers) recordJSON(ctx context.Context, id string) (taskRecord, error) {
	r, err := h.review.Record(ctx, id)
	t := r.Task
	return taskRecord{
		TaskID:    t.ID,
		Requester: namedReference{t.Requester.CreatorID(), t.Requester.Name},
		Prompt:    t.Prompt,
		Agent:     t.Agent,
		Pins:      httpx.OrEmpty(t.Pins),
		Commits:   httpx.ListOf(t.Commits, func(c task.Commit) string { return c.SHA }),
		Terms:     httpx.OrEmpty(r.Terms),
		Models:    httpx.OrEmpty(r.Models),
		Tools:     httpx.OrEmpty(r.Tools),
		Decisions: httpx.OrEmpty(r.Decisions),
		Recalls:   httpx.OrEmpty(r.Recalls),
		Audit:     httpx.ListOf(r.Entries, resource.AuditEntryOf),
	}, err
}

func (h *handlers) routeRecordAPI(api huma.API) {
	register(api, operation("GET "+taskRoute+"/record", httpx.TaskReader, http.StatusOK, "Get the record of a task"),
		func(ctx context.Context, in *TaskPath) (taskRecord, error) { return h.recordJSON(ctx, in.ID) })
	for _, key := range h.resources.RecordLookups() {
		register(api,
			operation("GET /api/agents/repos/{owner}/{repo}/"+key.Path+"/{name}", httpx.RepoReader, http.StatusOK,
				"Get the record of a "+key.Noun),
			func(ctx context.Context, in *struct {
				RepositoryPath
				Name string `path:"name"`
			}) (taskRecord, error) {
				id, err := key.Find(ctx, in.name(), in.Name)
				if err != nil {
					return taskRecord{}, err
				}
				return h.recordJSON(ctx, id)
			})
	}
}
