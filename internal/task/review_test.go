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

var (
	bobsApproval  = task.Decisions{Approvals: []task.Approval{{By: bob, Commit: "c1", ReviewID: 1}}}
	bobsObjection = task.Decisions{ChangeRequests: []task.ChangeRequest{{By: bob, Commit: "c1", ReviewID: 2}}}
)

func decided(decisions task.Decisions) func(*task.Task) {
	return func(t *task.Task) { t.Review.Decisions = decisions }
}

func TestWhatEndsAnApprovalIsNotUndoneByGitHubsListing(t *testing.T) {
	listing := task.ReviewsRead{Decisions: bobsApproval, Newest: 1}
	approved := submitted(t).delivered("c1").checked(green, nil).then(listing)
	require.Len(t, approved.Approvals(), 1)
	comments := task.CommentsSent{Message: hello.Message, By: bob}
	for _, fact := range []task.Fact{
		task.ApprovalWithdrawn{Of: bob}, comments, task.MessageReceived{Message: hello.Message, By: bob},
		task.ChangesRequested{Comments: comments, Request: bobsObjection.ChangeRequests[0]},
	} {
		after, _, _ := approved.then(fact).Apply(listing, start)
		assert.Empty(t, after.Review.Approvals, "%T", fact)
	}
	assert.Len(t, approved.then(hello).Approvals(), 1, "someone else's message")
}

func TestAnApprovalCoversOnlyCleanMergesOfTheBase(t *testing.T) {
	update := func(s story, head, followed string) story {
		restoration := task.Restoration{
			UpdatedAt: s.UpdatedAt, Restorations: s.Restorations, Head: head, Followed: followed,
		}
		return s.then(task.BranchUpdated{Restoration: restoration, Base: "base of " + head}).
			then(task.Pushed{Commit: head}).checked(green, nil)
	}
	s := submitted(t).delivered("c1").checked(green, nil).then(task.CommitApproved{By: bob, Commit: "c1"})
	s = update(update(s, "u1", ""), "u2", "")
	assert.Len(t, s.Approvals(), 1)
	assert.Empty(t, update(s, "u3", "a person's push").Approvals())
	revised := s.then(hello).delivered("c2").checked(green, nil)
	assert.Empty(t, revised.Approvals())
	assert.Empty(t, update(revised, "u3", "").Approvals())
}
