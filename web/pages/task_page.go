package pages

import (
	"context"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/memory"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
	"github.com/handoff/handoff/web/stream"
)

// taskHandlers serves a task's page, its live updates and its buttons.
type taskHandlers struct {
	store     *store.Store
	tasks     *delegate.Tasks
	review    *review.Service
	memories  *review.Memories
	resources *resource.Service
	html      *Renderer
	feeds     *stream.Feeds[liveState]
}

func (h *taskHandlers) route(routes *httpx.Routes) {
	routes.Get("/tasks/:id", httpx.TaskReader, h.showTask)
	routes.Get("/tasks/:id/live", httpx.TaskReader, h.streamTask)
	routes.Get("/tasks/:id/log", httpx.TaskReader, h.showEarlierEntries)
	routes.Get("/tasks/:id/diff", httpx.TaskReader, h.showMoreDiff)
	routes.Get("/tasks/:id/attachments/:attachment", httpx.TaskReader, h.showAttachment)
	routes.PostWithUploads("/tasks/:id/messages", httpx.TaskWriter, h.sendMessage)
	routes.PostWithUploads("/tasks/:id/answer", httpx.TaskWriter, h.sendAnswer)
	routes.Post("/tasks/:id/withdraw-message", httpx.TaskWriter, h.withdrawMessage)
	routes.Post("/tasks/:id/edit-plan", httpx.TaskWriter, h.editPlan)
	routes.Post("/tasks/:id/approve-plan", httpx.TaskWriter, h.approvePlan)
	routes.Post("/tasks/:id/approve-push", httpx.TaskWriter, h.approvePush)
	routes.Post("/tasks/:id/delete", httpx.AdminOnly, h.deleteTask)
	// This changes the repository's allowlist, so it is for the repository's admins.
	routes.Post("/tasks/:id/allow-and-resume", httpx.TaskAdmin, h.allowAndResume)
	for _, action := range h.resources.TaskActions() {
		routes.Post("/tasks/:id/"+action.Name, httpx.TaskWriter, h.buttonHandler(action))
	}
}

type button struct{ Name, Label string }

// taskState is the data for the parts of a task's page that do not depend on its log or diff.
type taskState struct {
	task.Task
	CSRF    string
	Buttons []button
	Visitor httpx.Visitor
	// Answer is the initial text in the box of the open question.
	Answer string
	// ReviewBox queries the database, so the template calls it only if it shows the box.
	ReviewBox func() (reviewBox, error)
	// Proposals returns the facts that a merge would make active.
	Proposals func() (memory.List, error)
}

func (h *taskHandlers) stateOf(c *gin.Context, t task.Task) taskState {
	v := httpx.VisitorOf(c)
	state := taskState{Task: t, CSRF: v.CSRF(), Visitor: v, ReviewBox: h.reviewBoxOf(c, t)}
	state.Proposals = func() (memory.List, error) { return h.memories.Proposals(c.Request.Context(), t) }
	for _, action := range h.resources.TaskActions() {
		if state.Visitor.CanWrite() && action.Offered(t) {
			state.Buttons = append(state.Buttons, button{action.Name, action.Label})
		}
	}
	return state
}

// PendingChecks returns the repository's checks that have not yet run on the current work.
func (t taskState) PendingChecks() []task.Check {
	if t.SkipsChecks() || t.Verdict.LocalDone || !t.Phase.Running() && t.Phase != task.WaitingForUser {
		return nil
	}
	return t.Rules.Checks
}

// SkipsChecks reports whether the task ends after its setup steps.
func (t taskState) SkipsChecks() bool { return t.Mode == task.ModeTestSetup }

// HasOutcome reports whether the agent's work has ended, so that the page should open on its result and not its log.
func (t taskState) HasOutcome() bool {
	return (t.Phase.Idle() || t.Phase.Over()) && !t.TestsSetup() && !t.InEval()
}

// CheckoutCommand checks the task's branch out in a clone, or is empty.
func (t taskState) CheckoutCommand() string { return resource.CheckoutCommand(t.Task) }

// CanWithdraw reports whether the visitor may take an unread message back.
func (t taskState) CanWithdraw(message task.Message) bool {
	return message.Sending != nil && t.Visitor.CanWrite() && !t.Phase.Over() && t.Visitor.Is(message.Sending.By)
}

type taskView struct {
	State   taskState
	Log     logPage
	Diff    diffPage
	Message *form
	// Refusal says why the action of a button was refused.
	Refusal       string
	refusedAnswer string
}

func (h *taskHandlers) showTask(c *gin.Context) error {
	return h.renderTask(c, http.StatusOK, taskView{Message: newForm(c, "message", nil)})
}

func (h *taskHandlers) renderTask(c *gin.Context, status int, view taskView) error {
	ctx := c.Request.Context()
	t, err := h.loadTask(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	view.State = h.stateOf(c, t)
	view.State.Answer = view.refusedAnswer
	// Read the end of the log before the diff. The stream resumes from there, so it will bring any newer diff.
	last, err := h.store.LastSeq(ctx, t.ID)
	if err != nil {
		return err
	}
	view.Log, err = h.loadLog(ctx, t.ID, last)
	if err != nil {
		return err
	}
	view.Diff, err = h.loadDiff(ctx, t.ID, diffQuery{})
	if err != nil {
		return err
	}
	return h.html.Page(c, status, "task", t.Title, view)
}

// loadTask reads a task with the flags that depend on other tasks, such as overlapping changes.
func (h *taskHandlers) loadTask(ctx context.Context, id string) (task.Task, error) {
	t, err := h.store.Task(ctx, id)
	if err != nil {
		return t, err
	}
	return h.store.WithOverlaps(ctx, t)
}

func (h *taskHandlers) showAttachment(c *gin.Context) error {
	file, err := h.resources.LoadAttachment(c.Request.Context(), c.Param("id"), c.Param("attachment"))
	if err != nil {
		return err
	}
	if c.Request.URL.Query().Has("thumbnail") {
		file.Shrink()
	}
	c.Header("Cache-Control", file.CacheControl)
	c.Header("Content-Disposition", file.Disposition)
	c.Data(http.StatusOK, file.ContentType, file.Body)
	return nil
}

// Offers reports whether the visitor has the button of that action.
func (t taskState) Offers(action string) bool {
	return slices.ContainsFunc(t.Buttons, func(b button) bool { return b.Name == action })
}
