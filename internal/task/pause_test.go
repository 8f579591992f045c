package task_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

func failedTwice(t *testing.T) story {
	return submitted(t).delivered("c0").checked(red, nil).delivered("c1").checked(red, nil)
}

func TestAnUndoBringsBackWhatTheTaskWaitedFor(t *testing.T) {
	working := submitted(t).delivered("c1").checked(green, nil).then(hello).working()
	issue := task.NeedsHumanIssueOpened{Link: task.Link{Number: 8}}
	for name, before := range map[string]story{
		"an unread message": working.then(hello, task.StopRequested{}),
		"a question":        working.then(task.Asked{Question: event.Question{ID: "q"}}),
		"a limit":           working.then(hello, task.LimitReached{Limit: "Too many turns."}, issue),
		"failed checks":     failedTwice(t).then(issue),
	} {
		withFiles := before.then(rewindTo(before.Task, "r1"), task.Pushed{Commit: "r1"}).checked(green, nil)
		withFiles = withFiles.then(task.RewindUndone{Restoration: restoration(withFiles.Task, "r2")},
			task.Pushed{Commit: "r2"}).checked(red, nil)
		conversation := before.then(rewindTo(before.Task, "c1"))
		conversation = conversation.then(task.RewindUndone{Restoration: restoration(conversation.Task, "c1")})
		for _, after := range []story{withFiles, conversation} {
			assert.Equal(t, before.Phase, after.Phase, name)
			assert.ElementsMatch(t, before.Inbox, after.Inbox, name)
			assert.Equal(t, before.Question, after.Question, name)
			assert.Equal(t, before.Escalation, after.Escalation, name)
			if before.Escalation != nil {
				assert.Contains(t, after.effects, task.NeedsHumanIssue, name)
			}
		}
	}
}

func TestAMessageDuringTheChecksOfAnUndoFollowsTheUnreadOnes(t *testing.T) {
	s := submitted(t).delivered("c1").then(hello, task.StopRequested{})
	s = s.then(rewindTo(s.Task, "r1"))
	later := task.Message{Text: "and this", Author: "Bob"}
	s = s.then(task.RewindUndone{Restoration: restoration(s.Task, "r2")}, task.Pushed{Commit: "r2"},
		task.MessageReceived{Message: later}).checked(green, nil).then(task.Started{Rules: rules})
	assert.Equal(t, []task.Message{hello.Message, later}, s.Inbox)
}

func TestAnUpdateEndsAnEscalationOnlyIfTheChecksNowPass(t *testing.T) {
	s := failedTwice(t)
	s = s.then(task.BranchUpdated{Restoration: restoration(s.Task, "m1"), Base: "newer"}, task.Pushed{Commit: "m1"})
	assert.True(t, s.Updating())
	assert.Equal(t, task.NeedsHuman, s.checked(red, nil).Phase)
	assert.Equal(t, task.InReview, s.checked(green, nil).Phase)
}
