package web

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/task"
)

const recordsPath = "/records"

type taskRecord struct {
	TaskID    string              `json:"task_id"`
	Requester namedReference      `json:"requester"`
	Prompt    string              `json:"prompt"`
	Agent     string              `json:"agent" doc:"Empty for the default agent"`
	Pins      []task.Pin          `json:"pins" doc:"The commits that profiles, instructions, skills and hooks were read from"`
	Commits   []string            `json:"commits"`
	Terms     []review.DatedTerms `json:"terms" doc:"At the start, and each time that they had changed"`
	Models    []string            `json:"models"`
	Tools     []review.ToolUse    `json:"tools"`
	Decisions []review.Decision   `json:"decisions"`
	Audit     []auditEntry        `json:"audit"`
}

func (s *server) recordJSON(ctx context.Context, id string, err error) (taskRecord, error) {
	if err != nil {
		return taskRecord{}, err
	}
	r, err := s.review.Record(ctx, id)
	t := r.Task
	return taskRecord{
		TaskID:    t.ID,
		Requester: namedReference{t.Requester.CreatorID(), t.Requester.Name},
		Prompt:    t.Prompt,
		Agent:     t.Agent,
		Pins:      orEmpty(t.Pins),
		Commits:   listOf(t.Commits, func(c task.Commit) string { return c.SHA }),
		Terms:     orEmpty(r.Terms),
		Models:    orEmpty(r.Models),
		Tools:     orEmpty(r.Tools),
		Decisions: orEmpty(r.Decisions),
		Audit:     listOf(r.Entries, auditEntryOf),
	}, err
}

// recordKey is a way to find a task from what a person has in hand.
type recordKey struct {
	path, noun string
	find       func(ctx context.Context, repo, name string) (string, error)
}

func (s *server) recordKeys() []recordKey {
	return []recordKey{
		{"commits", "commit", s.review.TaskOfCommit},
		{"pulls", "pull request", s.review.TaskOfPullRequest},
	}
}

func (s *server) routeRecordAPI(api huma.API) {
	register(api, operation("GET "+taskRoute+"/record", taskReader, http.StatusOK, "Get the record of a task"),
		func(ctx context.Context, in *TaskPath) (taskRecord, error) { return s.recordJSON(ctx, in.ID, nil) })
	for _, key := range s.recordKeys() {
		register(api, operation("GET /api/agents/repos/{owner}/{repo}/"+key.path+"/{name}", repoReader, http.StatusOK,
			"Get the record of a "+key.noun),
			func(ctx context.Context, in *struct {
				RepositoryPath
				Name string `path:"name"`
			}) (taskRecord, error) {
				id, err := key.find(ctx, in.name(), in.Name)
				return s.recordJSON(ctx, id, err)
			})
	}
}

func (s *server) routeRecordPages(get addPage) {
	get("/tasks/:id/record", taskReader, func(c *gin.Context) error {
		record, err := s.review.Record(c.Request.Context(), c.Param("id"))
		if err != nil {
			return err
		}
		return s.page(c, http.StatusOK, "record", "Record · "+record.Task.Title, struct {
			review.Record
			Audit []auditEntry
		}{record, listOf(record.Entries, auditEntryOf)})
	})
	for _, key := range s.recordKeys() {
		get(recordsPath+"/:owner/:repo/"+key.path+"/:name", repoReader, func(c *gin.Context) error {
			id, err := key.find(c.Request.Context(), string(scopeIn(c.Param)), c.Param("name"))
			if err == nil {
				redirect(c, "/tasks/"+id+"/record")
			}
			return err
		})
	}
}
