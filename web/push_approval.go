package web

import (
	"context"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

type pushApproval struct {
	Commit string `json:"commit" doc:"The full name of the commit that waits"`
}

type heldPush struct {
	_       struct{} `nullable:"true"`
	Commit  string   `json:"commit"`
	Reasons []string `json:"reasons"`
}

func heldPushOf(t task.Task) *heldPush {
	if !t.AwaitsApproval() {
		return nil
	}
	return &heldPush{Commit: t.Hold.Commit, Reasons: t.Hold.Reasons}
}

func (s *server) approvePush(c *gin.Context) error {
	return s.act(func(ctx context.Context, by store.User, id string) (task.Task, error) {
		return s.tasks.ApprovePush(ctx, by, id, c.PostForm("commit"))
	})(c)
}
