package api

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/thread"
	"github.com/handoff/handoff/web/internal/httpx"
)

// ThreadPath names one of a task's threads.
type ThreadPath struct {
	TaskPath
	Thread int `path:"thread"`
}

type reviewThread struct {
	Number     int             `json:"number"`
	Path       string          `json:"path"`
	StartLine  int64           `json:"start_line,omitempty"`
	Line       int64           `json:"line,omitempty" doc:"Where the last line is now. Left out if it is gone"`
	Side       string          `json:"side" enum:"LEFT,RIGHT"`
	Quote      string          `json:"quote" doc:"The lines as they were commented on"`
	Lines      string          `json:"lines" enum:"unchanged,changed,unknown" doc:"Since the first comment"`
	Resolved   bool            `json:"resolved"`
	ResolvedBy string          `json:"resolved_by,omitempty"`
	Problem    string          `json:"github_problem,omitempty" doc:"Why the pull request lacks the newest change"`
	Comments   []threadComment `json:"comments"`
}

type threadComment struct {
	Source    string    `json:"source" enum:"reviewer,agent,github,outsider"`
	Author    string    `json:"author,omitempty"`
	Body      string    `json:"body"`
	CreatedAt time.Time `json:"created_at"`
	GitHubID  int64     `json:"github_id,omitempty"`
}

type threadList struct {
	Threads []reviewThread `json:"threads"`
}

type threadReply struct {
	Body    string `json:"body"`
	ToAgent bool   `json:"send_to_agent,omitempty"`
}

func sideOf(lines thread.Lines) string {
	if lines.Removed {
		return "LEFT"
	}
	return "RIGHT"
}

func reviewThreadOf(t review.PlacedThread) reviewThread {
	described := reviewThread{
		Number: t.Number, Path: t.Now.Path, StartLine: t.Now.StartLine, Line: t.Now.Line, Side: sideOf(t.Now),
		Quote: t.Quote, Lines: string(t.State), Resolved: t.Resolution.Resolved, Problem: t.Problem,
		Comments: httpx.ListOf(t.Comments, func(c thread.Comment) threadComment {
			return threadComment{string(c.Source), c.Author, c.Body, c.At.UTC(), c.GitHubID}
		}),
	}
	if described.Resolved {
		described.ResolvedBy = t.Resolution.By
	}
	return described
}

func (h *handlers) routeThreadAPI(api huma.API) {
	const route = taskRoute + "/threads/{thread}"
	register(api, operation("GET "+taskRoute+"/threads", httpx.TaskReader, http.StatusOK, "List review threads"),
		h.listThreads)
	register(api, operation("POST "+route+"/replies", httpx.TaskWriter, http.StatusOK, "Reply in a thread"),
		func(ctx context.Context, in *struct {
			ThreadPath
			Body threadReply
		}) (reviewThread, error) {
			err := h.review.Reply(ctx, httpx.VisitorIn(ctx).User, in.ID, in.Thread, in.Body.Body, in.Body.ToAgent)
			if err != nil {
				return reviewThread{}, err
			}
			return h.threadAt(ctx, in.ThreadPath)
		})
	register(api, operation("POST "+route+"/resolve", httpx.TaskWriter, http.StatusOK, "Resolve a thread"),
		h.resolveThread(true))
	register(api, operation("POST "+route+"/reopen", httpx.TaskWriter, http.StatusOK, "Reopen a thread"),
		h.resolveThread(false))
}

func (h *handlers) resolveThread(resolved bool) func(context.Context, *ThreadPath) (reviewThread, error) {
	return func(ctx context.Context, in *ThreadPath) (reviewThread, error) {
		if err := h.review.Resolve(ctx, httpx.VisitorIn(ctx).User, in.ID, in.Thread, resolved); err != nil {
			return reviewThread{}, err
		}
		return h.threadAt(ctx, *in)
	}
}

func (h *handlers) listThreads(ctx context.Context, in *TaskPath) (threadList, error) {
	t, err := h.store.Task(ctx, in.ID)
	if err != nil {
		return threadList{}, err
	}
	changes, err := h.review.Changes(ctx, httpx.VisitorIn(ctx).User, t, review.Range{})
	if err != nil {
		return threadList{}, err
	}
	threads, err := h.review.Threads(ctx, t, changes)
	return threadList{httpx.ListOf(threads, reviewThreadOf)}, err
}

func (h *handlers) threadAt(ctx context.Context, path ThreadPath) (reviewThread, error) {
	list, err := h.listThreads(ctx, &path.TaskPath)
	if err != nil {
		return reviewThread{}, err
	}
	i := slices.IndexFunc(list.Threads, func(t reviewThread) bool { return t.Number == path.Thread })
	if i < 0 {
		return reviewThread{}, store.ErrNotFound
	}
	return list.Threads[i], nil
}
