package task_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/task"
)

func TestTheRequesterIsToldApartByTheKindOfID(t *testing.T) {
	s := submitted(t).delivered("c1").checked(green, nil)
	onGitHub := task.Person{ID: 7, Login: "ada"}
	invited := task.Person{ID: 7}
	for _, pair := range [][2]task.Person{{onGitHub, invited}, {invited, onGitHub}} {
		s.Requester = pair[0]
		_, _, err := s.Apply(task.CommitApproved{By: pair[0], Commit: "c1"}, start)
		require.ErrorIs(t, err, task.ErrStale)
		assert.Len(t, s.then(task.CommitApproved{By: pair[1], Commit: "c1"}).Approvals(), 1)
	}
}

func TestAnOlderListingDoesNotTakeAnApprovalAway(t *testing.T) {
	s := submitted(t).delivered("c1").
		checked(green, nil).
		then(task.CommitApproved{By: task.Person{ID: 2}, Commit: "c1", ReviewID: 9})
	_, _, err := s.Apply(task.ReviewsRead{Newest: 8}, start)
	require.ErrorIs(t, err, task.ErrStale)
	assert.Empty(t, s.then(task.ReviewsRead{Newest: 9}).Approvals())
}

func TestTheFirstReviewIsTimedFromWhenTheTaskWasFirstReady(t *testing.T) {
	early := submitted(t).then(task.CommentsSent{Message: hello.Message})
	assert.Zero(t, early.ReviewedAt)
	s := early.delivered("c1").checked(green, nil)
	s.now = start.Add(time.Hour)
	s = s.then(hello).delivered("c2").checked(green, nil)
	require.Zero(t, s.ReviewedAt)
	for _, fact := range []task.Fact{
		task.CommitApproved{By: task.Person{ID: 2}, Commit: "c2"}, task.CommentsSent{}, task.WorkMerged{By: "Bob"},
		task.CloseRequested{},
		task.PullRequestClosed{}, task.PullRequestEnded{},
		task.ReviewsRead{Times: []time.Time{start.Add(-time.Hour), s.now}},
	} {
		after := s.then(fact)
		assert.Equal(t, start, after.ReadyAt, "%T", fact)
		assert.Equal(t, s.now, after.ReviewedAt, "%T", fact)
	}
}
