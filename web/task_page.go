package web

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/task"
)

// taskAction is a button on a task's page and a call of the API.
type taskAction struct {
	name, label string
	offered     func(task.Task) bool
	do          delegate.Verb
}

func (s *server) taskActions() []taskAction {
	return []taskAction{
		{"pull-request", "Create pull request", task.Task.CanOpenPullRequest, s.tasks.OpenPullRequest},
		{"retry", "Continue", accepts(task.RetryRequested{}), s.tasks.Retry},
		{"retry-outage", "Continue all", task.Task.InOutage, s.tasks.RetryOutage},
		{"resolve-conflicts", "Resolve conflicts", task.Task.CanResolveConflicts, s.tasks.ResolveConflicts},
		{"stop", "Stop", accepts(task.StopRequested{}), s.tasks.Stop},
		{"close", "Close task", accepts(task.CloseRequested{}), s.tasks.Close},
	}
}

// accepts asks the lifecycle, so that a button cannot disagree with it.
func accepts(fact task.Fact) func(task.Task) bool {
	return func(t task.Task) bool {
		_, _, err := t.Apply(fact, t.UpdatedAt)
		return err == nil
	}
}

type button struct{ Name, Label string }

// taskState is the part of a task's page that follows from the task alone.
type taskState struct {
	task.Task
	CSRF    string
	Buttons []button
	Visitor visitor
	// Answer is what the open question's box starts with.
	Answer string
	// ReviewBox is read only if it is shown.
	ReviewBox func() (reviewBox, error)
}

func (s *server) stateOf(c *gin.Context, t task.Task) taskState {
	return s.stateFor(visitorOf(c), t, s.reviewBoxOf(c, t))
}

func (s *server) stateFor(v visitor, t task.Task, box func() (reviewBox, error)) taskState {
	state := taskState{Task: t, CSRF: v.CSRF(), Visitor: v, ReviewBox: box}
	for _, action := range s.taskActions() {
		if state.Visitor.CanWrite() && action.offered(t) {
			state.Buttons = append(state.Buttons, button{action.name, action.label})
		}
	}
	return state
}

// PendingChecks returns the repository's checks that have yet to judge the work.
func (t taskState) PendingChecks() []task.Check {
	if t.Verdict.LocalDone || !t.Phase.Running() && t.Phase != task.WaitingForUser {
		return nil
	}
	return t.Rules.Checks
}

type taskView struct {
	State   taskState
	Log     logPage
	Diff    diffPage
	Message *form
	// Refusal says why a button did nothing.
	Refusal       string
	refusedAnswer string
}

func (s *server) showTask(c *gin.Context) error {
	return s.renderTask(c, http.StatusOK, taskView{Message: newForm(c, "message", nil)})
}

func (s *server) renderTask(c *gin.Context, status int, view taskView) error {
	ctx := c.Request.Context()
	t, err := s.shownTask(ctx, c.Param("id"))
	if err != nil {
		return err
	}
	view.State = s.stateOf(c, t)
	view.State.Answer = view.refusedAnswer
	// The log's end is read before the diff: the stream goes on from there, and brings any newer diff.
	last, err := s.store.LastSeq(ctx, t.ID)
	if err != nil {
		return err
	}
	view.Log, err = s.loadLog(ctx, t.ID, last)
	if err != nil {
		return err
	}
	view.Diff, err = s.loadDiff(ctx, t.ID, diffQuery{})
	if err != nil {
		return err
	}
	return s.page(c, status, "task", t.Title, view)
}

func (s *server) sendMessage(c *gin.Context) error {
	t, err := s.tasks.SendMessage(c.Request.Context(), visitorOf(c).User, c.Param("id"), c.PostForm("prompt"))
	if err != nil {
		refused := newForm(c, "message", nil)
		refused.refuse(c, err)
		return s.renderTask(c, refused.status(), taskView{Message: refused})
	}
	redirect(c, "/tasks/"+t.ID+"#composer")
	return nil
}

func (s *server) act(verb delegate.Verb) handler {
	return func(c *gin.Context) error {
		t, err := verb(c.Request.Context(), visitorOf(c).User, c.Param("id"))
		if err != nil {
			p := problemOf(err)
			return s.renderTask(c, p.Status, taskView{Message: newForm(c, "message", nil), Refusal: p.Message})
		}
		redirect(c, "/tasks/"+t.ID)
		return nil
	}
}
