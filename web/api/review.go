package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

// SeenCommit names the commit that the caller reviewed.
type SeenCommit struct {
	Commit string `json:"commit" doc:"The full name of the commit that you reviewed"`
}

//nolint:lll // A struct tag cannot be split.
type mergeRequest struct {
	SeenCommit
	Method string `json:"merge_method,omitempty" enum:"merge,squash,rebase" doc:"The default is the first that the repository allows"`
}

type reviewStatus struct {
	Commit        string     `json:"commit"`
	Reviewable    bool       `json:"reviewable" doc:"Whether the task is in review with a commit to approve or merge"`
	Draft         bool       `json:"draft"`
	NeedsApproval bool       `json:"needs_approval"`
	Approvals     []approval `json:"approvals" doc:"Those that count: of this commit, and not the requester's"`
	MergeCommit   string     `json:"merge_commit,omitempty" doc:"For plain git"`
	ReadyAt       time.Time  `json:"ready_at,omitzero" required:"false"`
	ReviewedAt    time.Time  `json:"reviewed_at,omitzero" required:"false"`
}

type approval struct {
	User       namedReference `json:"user"`
	ApprovedAt time.Time      `json:"approved_at"`
}

// CommentFields are named as in GitHub's review comments.
type CommentFields struct {
	Path string `json:"path"`
	Line int64  `json:"line" minimum:"1"`
	Side string `json:"side,omitempty" enum:"LEFT,RIGHT" doc:"LEFT is for a removed line. The default is RIGHT"`
	Body string `json:"body"`
}

type newComment struct {
	CommentFields
	Commit string `json:"commit,omitempty" doc:"If given, the task must still be at this commit"`
}

type draftComment struct {
	ID string `json:"id"`
	CommentFields
}

type draftCommentList struct {
	Comments []draftComment `json:"comments"`
}

type reviewNote struct {
	Prompt string `json:"prompt,omitempty" doc:"A note that goes before the comments"`
}

func draftCommentOf(c store.LineComment) draftComment {
	fields := CommentFields{Path: c.Path, Line: c.Line, Side: "RIGHT", Body: c.Body}
	if c.Removed {
		fields.Side = "LEFT"
	}
	return draftComment{c.ID(), fields}
}

func (h *handlers) routeReviewAPI(api huma.API) {
	register(api, operation("GET "+taskRoute+"/review", httpx.TaskReader, http.StatusOK, "Get the review of a task"),
		h.reviewStatusOf)
	for _, action := range h.resources.ReviewActions() {
		registerTask(h, api,
			operation("POST "+taskRoute+"/"+action.Name, httpx.TaskWriter, http.StatusOK, action.Summary),
			func(ctx context.Context, in *struct {
				TaskPath
				Body SeenCommit
			}) (task.Task, error) {
				return action.Do(ctx, httpx.VisitorIn(ctx).User, in.ID, in.Body.Commit)
			})
	}
	registerTask(h, api, operation("POST "+taskRoute+"/merge", httpx.TaskWriter, http.StatusOK, "Merge a commit"),
		func(ctx context.Context, in *struct {
			TaskPath
			Body mergeRequest
		}) (task.Task, error) {
			return h.review.Merge(ctx, httpx.VisitorIn(ctx).User, in.ID, in.Body.Commit, in.Body.Method)
		})
	h.routeCommentAPI(api)
}

func (h *handlers) routeCommentAPI(api huma.API) {
	register(api, operation("GET "+taskRoute+"/comments", httpx.TaskReader, http.StatusOK, "List your draft comments"),
		func(ctx context.Context, in *TaskPath) (draftCommentList, error) { return h.listDrafts(ctx, in.ID) })
	register(api, operation("POST "+taskRoute+"/comments", httpx.TaskWriter, http.StatusCreated, "Draft a comment"),
		func(ctx context.Context, in *struct {
			TaskPath
			Body newComment
		}) (draftComment, error) {
			comment := store.LineComment{
				Path:    in.Body.Path,
				Line:    in.Body.Line,
				Removed: in.Body.Side == "LEFT",
				Body:    in.Body.Body,
			}
			comment, err := h.review.DraftComment(ctx, httpx.VisitorIn(ctx).User, in.ID, comment,
				review.DiffVersion{Commit: in.Body.Commit})
			return draftCommentOf(comment), err
		})
	register(api,
		operation("DELETE "+taskRoute+"/comments/{comment}", httpx.TaskWriter, http.StatusOK, "Delete a draft comment"),
		func(ctx context.Context, in *struct {
			TaskPath
			Comment string `path:"comment"`
		}) (draftCommentList, error) {
			if err := h.review.DeleteDraftComment(ctx, httpx.VisitorIn(ctx).User, in.ID, in.Comment); err != nil {
				return draftCommentList{}, err
			}
			return h.listDrafts(ctx, in.ID)
		})
	registerTask(h, api,
		operation("POST "+taskRoute+"/send-comments", httpx.TaskWriter, http.StatusOK, "Send your draft comments"),
		func(ctx context.Context, in *struct {
			TaskPath
			Body *reviewNote
		}) (task.Task, error) {
			if in.Body == nil {
				in.Body = &reviewNote{}
			}
			return h.review.SendComments(ctx, httpx.VisitorIn(ctx).User, in.ID, in.Body.Prompt)
		})
}

func (h *handlers) listDrafts(ctx context.Context, id string) (draftCommentList, error) {
	if _, err := h.store.Task(ctx, id); err != nil {
		return draftCommentList{}, err
	}
	drafts, err := h.store.DraftComments(ctx, id, httpx.VisitorIn(ctx).ID)
	return draftCommentList{httpx.ListOf(drafts, draftCommentOf)}, err
}

func (h *handlers) reviewStatusOf(ctx context.Context, in *TaskPath) (reviewStatus, error) {
	t, err := h.store.Task(ctx, in.ID)
	if err != nil {
		return reviewStatus{}, err
	}
	rights, err := h.review.RightsOf(ctx, httpx.VisitorIn(ctx).User, t)
	return reviewStatus{
		Commit:        t.PushedSHA,
		Reviewable:    t.Reviewable(),
		Draft:         t.PullRequest.Exists() && !t.Review.Ready && t.Phase != task.Merged,
		NeedsApproval: rights.NeedsApproval,
		MergeCommit:   t.Review.Landing.Commit,
		ReadyAt:       t.ReadyAt,
		ReviewedAt:    t.ReviewedAt,
		Approvals: httpx.ListOf(t.Approvals(), func(a task.Approval) approval {
			return approval{namedReference{a.By.CreatorID(), a.By.Name}, a.At.UTC()}
		}),
	}, err
}
