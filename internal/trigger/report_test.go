package trigger_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/task"
)

func TestAWritersReplyOnTheReportResumesAndAnswers(t *testing.T) {
	w := newWorld(t)
	_, number := w.escalated()
	w.ok(w.repo.Comment(w.eve, number, "Go on"))
	require.Equal(t, task.NeedsHuman, w.one().Phase)

	w.ok(w.repo.Comment(w.ada, number, "Use 3"))
	resumed := w.one()
	assert.Equal(t, task.Queued, resumed.Phase)
	assert.Equal(t, []string{"Use 3"}, unread(resumed))

	w.apply(resumed, task.Started{}, task.Prepared{}, task.InboxRead{},
		task.Asked{Question: event.Question{ID: "q", Text: "Net?"}})
	w.ok(w.repo.Comment(w.ada, number, "Gross"))
	assert.Equal(t, event.Answer{By: "ada", Text: "Gross"}, w.one().Answers["q"])
}

func TestAClosedReportResumesOnlyByAMention(t *testing.T) {
	w := newWorld(t)
	_, number := w.escalated()
	w.ok(w.repo.Comment(w.ada, number, "I will do it myself"), w.repo.CloseIssue(w.ada, number))
	assert.Equal(t, task.NeedsHuman, w.one().Phase)
	w.ok(w.repo.Comment(w.ada, number, "@bot go on after all"))
	assert.Equal(t, task.Queued, w.one().Phase)
}

func TestAReportThatAPersonClosedReopensOnlyForNewTrouble(t *testing.T) {
	w := newWorld(t)
	number := w.report()
	w.ok(w.repo.CloseIssue(w.ada, number))
	client, err := w.services.Settings.GitHubClient(w.ctx)
	w.ok(err)
	isOpenAfter := func(raised time.Time) bool {
		_, err := client.EnsureIssue(w.ctx, repoName,
			github.IssueDraft{Key: "report", Title: "Help", Body: "More", Raised: raised})
		w.ok(err)
		return w.repo.Issue(number).Open
	}
	assert.False(t, isOpenAfter(time.Now().Add(-time.Hour)))
	assert.True(t, isOpenAfter(time.Now()))
}

func TestAReplyWaitsForTheTaskToLearnOfItsReport(t *testing.T) {
	w := newWorld(t)
	stuck := w.apply(w.working(), task.Faulted{Err: fault.Permanent("", "blocked")})
	number := w.report()
	w.ok(w.repo.Comment(w.ada, number, "Use 3"))
	require.ErrorContains(t, w.syncIssue(number), "linked")
	w.apply(stuck, task.NeedsHumanIssueOpened{Link: task.Link{Number: number}})
	assert.Equal(t, []string{"Use 3"}, unread(w.one()))
}

func TestAReplyOnAnOutageRetriesAllItsTasks(t *testing.T) {
	w := newWorld(t)
	number := w.report()
	for range 3 {
		w.apply(w.working(), task.Faulted{Err: fault.Widespread(fault.Permanent("", "%w", errors.ErrUnsupported))},
			task.OutageIssueOpened{Link: task.Link{Number: number}})
	}
	w.ok(w.repo.Comment(w.ada, number, "The key is renewed"), w.repo.Comment(w.ada, number, "@bot this starts no task"))
	tasks := w.settle()
	require.Len(t, tasks, 3)
	for _, retried := range tasks {
		assert.Equal(t, task.Queued, retried.Phase)
		assert.Empty(t, retried.Inbox)
	}
}
