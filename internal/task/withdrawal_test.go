package task_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

func withUnreadMessage(t *task.Task) {
	t.Inbox = []task.Message{{Text: "Oops", Author: bob.Name, Sending: &task.Sending{ID: "m", By: bob}}}
}

func TestWithdrawingAMessageUndoesWhatItStarted(t *testing.T) {
	send := func(id string) task.Fact {
		message := task.Message{Text: "Open a PR", Author: bob.Name, Attachments: []event.Attachment{{ID: id}}}
		return task.MessageReceived{ID: id, Message: message, By: bob, WantsPullRequest: true}
	}
	withdraw := func(id string) task.Fact { return task.MessageWithdrawn{ID: id, By: bob} }
	for _, before := range startingPoints(t) {
		if !before.Phase.Idle() {
			continue
		}
		before.WantsPullRequest = false
		before.PullRequest = task.Link{}
		sent := before.then(send("a")).then(send("b"))
		one := sent.then(withdraw("b"))
		assert.Equal(t, task.Queued, one.Phase, "the other message still waits")
		none := one.then(withdraw("a"))
		assert.Equal(t, before.Phase, none.Phase)
		assert.Equal(t, before.Escalation, none.Escalation)
		assert.Empty(t, none.Attachments)
		assert.False(t, none.WantsPullRequest)

		started := one.then(task.Started{Rules: rules})
		assert.Equal(t, task.Stopped, started.then(withdraw("a")).Phase)
		steered := started.then(task.Prepared{}).then(task.InboxRead{}).then(send("c"))
		assert.Equal(t, task.Working, steered.then(withdraw("c")).Phase, "the agent has other work")
	}
}
