package web

import (
	"context"
	"fmt"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// stepBack is a rewind or an undo, as a form or an address names it.
type stepBack struct {
	Turn int
	Undo bool
}

func stepBackIn(value func(string) string) (stepBack, error) {
	turn, err := wholeNumber("turn", value("turn"))
	return stepBack{Turn: int(turn), Undo: value("undo") != ""}, err
}

// Title is a heading, and the label of the button that does it.
func (b stepBack) Title() string {
	if b.Undo {
		return "Undo the rewind"
	}
	return fmt.Sprintf("Rewind to before turn %d", b.Turn)
}

func (s *server) take(c *gin.Context, b stepBack, request review.RewindRequest) (review.RewindResult, error) {
	ctx := c.Request.Context()
	by := visitorOf(c).User
	id := c.Param("id")
	request.BeforeTurn = b.Turn
	if b.Undo {
		return s.review.UndoRewind(ctx, by, id, request)
	}
	return s.review.Rewind(ctx, by, id, request)
}

type rewindView struct {
	stepBack
	State   taskState
	Preview review.RewindResult
	Diff    diffPage
	Refusal string
}

// Why says why a file is left as it is.
func (rewindView) Why(skip rewind.Skip) string {
	return map[string]string{
		rewind.UserModified: "changed since, by a person or a merge",
		rewind.TooLarge:     fmt.Sprintf("over %d MB", rewind.MaxFileBytes>>20),
		rewind.TooManyFiles: fmt.Sprintf("its turn changed more than %d files", rewind.MaxFiles),
		rewind.OnlyCopy:     "it may be the only copy of a file that cannot be put back",
	}[skip.Reason]
}

func (s *server) showRewind(c *gin.Context) error {
	b, err := stepBackIn(c.Query)
	if err != nil {
		return err
	}
	return s.renderRewind(c, b, nil)
}

func (s *server) renderRewind(c *gin.Context, b stepBack, refusal error) error {
	t, err := s.store.Task(c.Request.Context(), c.Param("id"))
	if err != nil {
		return err
	}
	view := rewindView{stepBack: b, State: s.stateOf(c, t)}
	status := http.StatusOK
	view.Preview, err = s.take(c, b, review.RewindRequest{DryRun: true})
	if err != nil {
		refusal = err
	}
	if refusal != nil {
		p := problemOf(refusal)
		view.Refusal = p.Message
		status = p.Status
	}
	// With no task's ID, the diff offers nothing that it would have to load.
	view.Diff = pageOf("", store.Diff{Patch: view.Preview.Patch, Truncated: view.Preview.Truncated}, diffQuery{})
	return s.page(c, status, "rewind", b.Title(), view)
}

func (s *server) confirmRewind(c *gin.Context) error {
	b, err := stepBackIn(c.PostForm)
	if err != nil {
		return err
	}
	request := review.RewindRequest{ConversationOnly: c.PostForm("only") != "", Head: c.PostForm("head")}
	if _, err := s.take(c, b, request); err != nil {
		return s.renderRewind(c, b, err)
	}
	redirect(c, "/tasks/"+c.Param("id"))
	return nil
}

func (s *server) revertAttempt(c *gin.Context) error {
	return s.act(func(ctx context.Context, by store.User, id string) (task.Task, error) {
		_, err := s.review.RevertAttempt(ctx, by, id, c.PostForm("commit"))
		return task.Task{ID: id}, err
	})(c)
}
