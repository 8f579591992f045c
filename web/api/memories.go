package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/memory"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

// MemoryPath has the path parameters that name a remembered fact.
type MemoryPath struct {
	RepositoryPath
	ID string `path:"name" doc:"The fact's ID"`
}

type rememberedFact struct {
	ID         string       `json:"id"`
	Fact       string       `json:"fact"`
	Citations  []string     `json:"citations"`
	State      memory.State `json:"state" enum:"proposed,active,stale"`
	TaskID     string       `json:"task_id" doc:"The task that proposed it, if any"`
	FromReview bool         `json:"from_review" doc:"Whether it was proposed after feedback on that task's work"`
	Author     string       `json:"author" doc:"The writer who added or last edited it, if any"`
	CreatedAt  time.Time    `json:"created_at"`
	ExpiresAt  *time.Time   `json:"expires_at" doc:"When it is forgotten if unused; null for a writer's or a proposal"`
}

type rememberedFactList struct {
	Memories []rememberedFact `json:"memories"`
	Enabled  bool             `json:"enabled" doc:"Whether policy allows memory here"`
	Checked  bool             `json:"checked" doc:"False if the repository could not be read to check the citations"`
}

type memoryExport struct {
	IDs []string `json:"ids,omitempty" doc:"By default, every active fact" maxItems:"1000"`
}

func rememberedFactOf(m memory.Memory) rememberedFact {
	fact := rememberedFact{
		ID: m.ID, Fact: m.Fact, Citations: m.Places(), State: m.State,
		TaskID: m.TaskID, FromReview: m.FromReview, Author: m.Author, CreatedAt: m.CreatedAt,
	}
	if m.Expires() && m.State != memory.Proposed {
		fact.ExpiresAt = new(m.UsedAt.Add(memory.Lifetime))
	}
	return fact
}

func (h *handlers) routeMemoryAPI(api huma.API) {
	const route = "/api/repos/{owner}/{repo}/memories"
	shown := func(m memory.Memory, err error) (rememberedFact, error) { return rememberedFactOf(m), err }
	register(api, operation("GET "+route, httpx.RepoReader, http.StatusOK, "List remembered facts"),
		func(ctx context.Context, in *RepositoryPath) (rememberedFactList, error) {
			r, err := h.memories.List(ctx, in.name())
			return rememberedFactList{httpx.ListOf(r.Facts, rememberedFactOf), r.Policy.Allowed, r.Checked}, err
		})
	register(api, operation("POST "+route, httpx.RepoWriter, http.StatusCreated, "Add a fact"),
		func(ctx context.Context, in *struct {
			RepositoryPath
			Body review.MemoryChange
		}) (rememberedFact, error) {
			return shown(h.memories.Add(ctx, httpx.VisitorIn(ctx).User, in.name(), in.Body))
		})
	register(api, operation("PATCH "+route+"/{name}", httpx.RepoWriter, http.StatusOK, "Edit a fact"),
		func(ctx context.Context, in *struct {
			MemoryPath
			Body review.MemoryChange
		}) (rememberedFact, error) {
			return shown(h.memories.Edit(ctx, httpx.VisitorIn(ctx).User, in.name(), in.ID, in.Body))
		})
	register(api, operation("POST "+route+"/{name}/accept", httpx.RepoWriter, http.StatusOK, "Accept a proposed fact"),
		func(ctx context.Context, in *MemoryPath) (rememberedFact, error) {
			return shown(h.memories.Accept(ctx, in.name(), in.ID))
		})
	huma.Register(api, operation("DELETE "+route+"/{name}", httpx.RepoWriter, http.StatusNoContent, "Delete a fact"),
		func(ctx context.Context, in *MemoryPath) (*struct{}, error) {
			return nil, h.memories.Delete(ctx, in.name(), in.ID)
		})
	registerTask(h, api,
		operation("POST "+route+"/export", httpx.RepoWriter, http.StatusCreated, "Add facts to the instructions"),
		func(ctx context.Context, in *struct {
			RepositoryPath
			Body *memoryExport
		}) (task.Task, error) {
			var ids []string
			if in.Body != nil {
				ids = in.Body.IDs
			}
			return h.memories.Export(ctx, httpx.VisitorIn(ctx).User, in.name(), ids)
		})
}
