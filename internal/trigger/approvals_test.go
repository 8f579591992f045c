package trigger_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/task"
)

func TestApprovalsOnGitHubCountUnlessTheyAreTheRequestersOrAnOutsiders(t *testing.T) {
	w := newWorld(t)
	w.ok(w.repo.Assign(w.ada, w.issue(w.ada), w.bot.Login))
	proposed := w.one()
	number := w.pull(w.bot, proposed.HeadRef)
	head := w.repo.PullRequests()[0].HeadSHA
	w.apply(proposed, task.Started{Rules: proposed.Rules}, task.Prepared{}, task.InboxRead{},
		task.AgentFinished{Commit: head}, task.Pushed{Commit: head}, task.PullRequestOpened{
			Link: task.Link{Number: number},
		},
		task.LocalChecksFinished{Commit: head}, task.RemoteChecksFinished{Commit: head})
	approved := githubtest.Review{State: "APPROVED"}
	w.ok(w.repo.AddReview(w.eve, number, approved), w.repo.AddReview(w.bot, number, approved))
	assert.Zero(t, w.one().ReviewedAt)

	require.Equal(t, w.ada.ID, proposed.Requester.ID)
	w.ok(w.repo.AddReview(w.ada, number, approved))
	assert.Empty(t, w.one().Approvals())
	assert.Zero(t, w.one().ReviewedAt)

	w.repo.Grant("bob", githubtest.Write)
	w.ok(w.repo.AddReview(w.hub.AddUser("bob"), number, approved))
	assert.Len(t, w.one().Approvals(), 1)
	assert.NotZero(t, w.one().ReviewedAt)
	w.ok(w.repo.DismissReviews(w.ada, number, "bob"))
	assert.Empty(t, w.one().Approvals())
}
