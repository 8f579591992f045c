package api

import (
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
