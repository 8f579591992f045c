package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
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
	Commit         string          `json:"commit"`
	Reviewable     bool            `json:"reviewable" doc:"Whether it is in review with a commit to approve or merge"`
	Draft          bool            `json:"draft"`
	NeedsApproval  bool            `json:"needs_approval"`
	Unconfirmed    bool            `json:"approvals_unconfirmed,omitempty" doc:"GitHub cannot be reached"`
	Approvals      []approval      `json:"approvals" doc:"Those that count"`
	ChangeRequests []changeRequest `json:"change_requests" doc:"Each of them blocks a merge"`
	MergeCheck     *mergeCheck     `json:"merge_check,omitempty" doc:"A merge that waits for checks, or that failed"`
	MergeMethods   []string        `json:"merge_methods,omitempty" doc:"Those that GitHub last allowed"`
	MergeBlockers  []string        `json:"merge_blockers,omitempty" doc:"Why the base's rules last refused a merge"`
	MergeQueue     *mergeQueue     `json:"merge_queue,omitempty" doc:"Set if the base has a merge queue"`
	MergedBy       string          `json:"merged_by,omitempty"`
	MergeCommit    string          `json:"merge_commit,omitempty" doc:"For plain git"`
	ReadyAt        time.Time       `json:"ready_at,omitzero" required:"false"`
	ReviewedAt     time.Time       `json:"reviewed_at,omitzero" required:"false"`
}

type approval struct {
	User       namedReference `json:"user"`
	ApprovedAt time.Time      `json:"approved_at"`
}

type changeRequest struct {
	User        namedReference `json:"user"`
	Commit      string         `json:"commit"`
	Excerpt     string         `json:"excerpt" doc:"The start of what the reviewer wrote"`
	RequestedAt time.Time      `json:"requested_at"`
}

type mergeCheck struct {
	State   string         `json:"state" enum:"running,failed"`
	User    namedReference `json:"user" doc:"Who asked for the merge"`
	Problem string         `json:"problem,omitempty" doc:"Why nothing was merged"`
	Failed  []string       `json:"failed_checks" doc:"The names of the checks that failed on the merged result"`
}

func mergeCheckOf(t task.Task) *mergeCheck {
	state := "running"
	if t.FailedMerge() != nil {
		state = "failed"
	} else if !t.ChecksMerge() {
		return nil
	}
	check := t.Review.MergeCheck
	return &mergeCheck{
		State:   state,
		User:    namedReference{check.By.CreatorID(), check.By.Name},
		Problem: check.Problem,
		Failed:  httpx.ListOf(check.Failures, func(r task.CheckResult) string { return r.Name }),
	}
}

type mergeQueue struct {
	State  string `json:"state" enum:"not_queued,queued,dropped"`
	Reason string `json:"reason,omitempty" doc:"Why the pull request left the queue"`
}

func mergeQueueOf(t task.Task) *mergeQueue {
	switch {
	case t.InMergeQueue():
		return &mergeQueue{State: "queued"}
	case t.DroppedFromQueue():
		return &mergeQueue{State: "dropped", Reason: t.Review.Queue.Reason}
	case t.MergeRules().HasQueue:
		return &mergeQueue{State: "not_queued"}
	}
	return nil
}

func mergedBy(t task.Task) string {
	if t.Phase != task.Merged {
		return ""
	}
	return cmp.Or(t.Review.EndedBy, t.Review.MergedBy)
}

type dismissal struct {
	UserID int64  `json:"user_id" doc:"The id of the request's user"`
	Reason string `json:"reason"`
}

// CommentFields are named as in GitHub's review comments.
type CommentFields struct {
	Path      string `json:"path"`
	StartLine int64  `json:"start_line,omitempty" minimum:"1" doc:"The first of several lines, on the same side"`
	Line      int64  `json:"line" minimum:"1"`
	Side      string `json:"side,omitempty" enum:"LEFT,RIGHT" doc:"LEFT is for a removed line. The default is RIGHT"`
	Body      string `json:"body"`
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
	Commit string `json:"commit,omitempty" doc:"The commit that you reviewed. The default is the newest"`
	WithAttachments
}

func draftCommentOf(c store.LineComment) draftComment {
	fields := CommentFields{Path: c.Path, StartLine: c.StartLine, Line: c.Line, Side: sideOf(c.Lines), Body: c.Body}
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
	h.routeDecisionAPI(api)
	h.routeCommentAPI(api)
	h.routeFileAPI(api)
	h.routeCommitAPI(api)
	h.routeThreadAPI(api)
}

func (h *handlers) routeDecisionAPI(api huma.API) {
	registerTask(h, api,
		operation("POST "+taskRoute+"/withdraw-approval", httpx.TaskWriter, http.StatusOK, "Withdraw your approval"),
		func(ctx context.Context, in *TaskPath) (task.Task, error) {
			return h.review.WithdrawApproval(ctx, httpx.VisitorIn(ctx).User, in.ID)
		})
	registerTask(
		h,
		api,
		withUploads(
			operation("POST "+taskRoute+"/request-changes", httpx.TaskWriter, http.StatusOK, "Request changes"),
		),
		withNote(h.review.RequestChanges),
	)
	registerTask(h, api,
		operation("POST "+taskRoute+"/dismiss-request", httpx.TaskAdmin, http.StatusOK, "Dismiss a change request"),
		func(ctx context.Context, in *struct {
			TaskPath
			Body dismissal
		}) (task.Task, error) {
			return h.review.DismissChangeRequest(ctx, httpx.VisitorIn(ctx).User, in.ID, in.Body.UserID, in.Body.Reason)
		})
}

type noteInput struct {
	TaskPath
	Body *reviewNote
}

// withNote returns the handler of a verb that sends the caller's draft comments after an optional note.
func withNote(
	send review.Sender,
) func(context.Context, *noteInput) (task.Task, error) {
	return func(ctx context.Context, in *noteInput) (task.Task, error) {
		if in.Body == nil {
			in.Body = &reviewNote{}
		}
		note := review.Note{Text: in.Body.Prompt, Uploads: in.Body.Attachments, Commit: in.Body.Commit}
		return send(ctx, httpx.VisitorIn(ctx).User, in.ID, note)
	}
}

func (h *handlers) routeCommentAPI(api huma.API) {
	register(api, operation("GET "+taskRoute+"/comments", httpx.TaskReader, http.StatusOK, "List your draft comments"),
		func(ctx context.Context, in *TaskPath) (draftCommentList, error) { return h.listDrafts(ctx, in.ID) })
	register(api, operation("POST "+taskRoute+"/comments", httpx.TaskWriter, http.StatusCreated, "Draft a comment"),
		func(ctx context.Context, in *struct {
			TaskPath
			Body newComment
		}) (draftComment, error) {
			comment := store.LineComment{Body: in.Body.Body, Lines: thread.Lines{
				Path: in.Body.Path, StartLine: in.Body.StartLine, Line: in.Body.Line, Removed: in.Body.Side == "LEFT",
			}}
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
	registerTask(
		h,
		api,
		withUploads(
			operation("POST "+taskRoute+"/send-comments", httpx.TaskWriter, http.StatusOK, "Send your draft comments"),
		),
		withNote(h.review.SendComments),
	)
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
	standing, err := h.review.StandingOf(ctx, t)
	return reviewStatus{
		Commit:        t.PushedSHA,
		Reviewable:    t.Reviewable(),
		Draft:         t.PullRequest.Exists() && !t.Review.Ready && t.Phase != task.Merged,
		NeedsApproval: standing.NeedsApproval,
		Unconfirmed:   standing.Unconfirmed,
		MergeCheck:    mergeCheckOf(t),
		MergeMethods:  t.MergeRules().Methods,
		MergeBlockers: t.MergeRules().Blockers,
		MergeQueue:    mergeQueueOf(t),
		MergedBy:      mergedBy(t),
		MergeCommit:   t.Review.Landing.Commit,
		ReadyAt:       t.ReadyAt,
		ReviewedAt:    t.ReviewedAt,
		ChangeRequests: httpx.ListOf(t.Review.ChangeRequests, func(r task.ChangeRequest) changeRequest {
			return changeRequest{namedReference{r.By.CreatorID(), r.By.Name}, r.Commit, r.Excerpt, r.At.UTC()}
		}),
		Approvals: httpx.ListOf(standing.Approvals(), func(a task.Approval) approval {
			return approval{namedReference{a.By.CreatorID(), a.By.Name}, a.At.UTC()}
		}),
	}, err
}
