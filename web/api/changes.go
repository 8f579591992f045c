package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/web/internal/httpx"
)

type diffQuery struct {
	TaskPath
	Since string `query:"since" doc:"A commit of the task, or last-review. The default is the base"`
	Until string `query:"until" doc:"A commit of the task. The default is its newest files"`
}

type branchCommit struct {
	SHA     string `json:"sha"`
	Message string `json:"message"`
}

type commitList struct {
	Commits []branchCommit `json:"commits" doc:"Newest first"`
}

func (h *handlers) diffOf(ctx context.Context, in *diffQuery) (store.Diff, error) {
	t, err := h.store.Task(ctx, in.ID)
	if err != nil {
		return store.Diff{}, err
	}
	changes, err := h.review.Changes(ctx, httpx.VisitorIn(ctx).User, t, review.Range{Since: in.Since, Until: in.Until})
	return changes.Diff, err
}

func (h *handlers) routeCommitAPI(api huma.API) {
	register(api, operation("GET "+taskRoute+"/commits", httpx.TaskReader, http.StatusOK, "List a task's commits"),
		func(ctx context.Context, in *TaskPath) (commitList, error) {
			t, err := h.store.Task(ctx, in.ID)
			if err != nil {
				return commitList{}, err
			}
			commits, err := h.review.Commits(ctx, t)
			describe := func(c git.LoggedCommit) branchCommit { return branchCommit{c.SHA, c.Message} }
			return commitList{httpx.ListOf(commits, describe)}, err
		})
}
