package trigger_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
)

func (w *world) threads() thread.List {
	threads, err := w.services.Store.Threads(w.ctx, w.one().ID)
	w.ok(err)
	return threads
}

func said(th *thread.Thread) (comments []string) {
	for _, c := range th.Comments {
		comments = append(comments, string(c.Source)+": "+c.Body)
	}
	return comments
}

func TestThreadsFollowThePullRequest(t *testing.T) {
	w := newWorld(t)
	proposed, number := w.inReview()
	w.ok(w.repo.AddReview(w.ada, number, githubtest.Review{State: "COMMENTED", Comments: twoRemarks.Comments[:1]}))
	first := w.repo.PullRequests()[0].ReviewComments[0].ID
	w.ok(w.repo.Reply(w.eve, number, first, "OUTSIDER"), w.repo.Reply(w.ada, number, first, "Oops"))
	require.Equal(t, []string{"github: Make it 3.", "outsider: OUTSIDER", "github: Oops"}, said(w.threads()[0]))
	assert.Equal(t, task.InReview, w.one().Phase)

	w.ok(w.repo.EditReviewComment(w.ada, number, first, "Make it 4."),
		w.repo.DeleteReviewComment(w.ada, number, w.repo.PullRequests()[0].ReviewComments[2].ID),
		w.repo.ResolveThread(w.ada, number, first, true))
	require.Len(t, w.threads(), 1)
	assert.Equal(t, []string{"github: Make it 4.", "outsider: OUTSIDER"}, said(w.threads()[0]))
	assert.Equal(t, thread.Resolution{Resolved: true, By: "ada"}, w.threads()[0].Resolution)

	// Without a webhook, the poller finds that the thread was reopened.
	w.hub.SetWebhook("", "")
	w.ok(w.repo.ResolveThread(w.ada, number, first, false))
	w.reconciler.PollInterval = 1
	w.poll()
	w.poll()
	assert.False(t, w.threads()[0].Resolution.Resolved)

	w.ok(w.services.Review.Reply(w.ctx, instanceAdmin, proposed.ID, 1, "Do it.", true))
	message := unread(w.one())[0]
	assert.Contains(t, message, "Earlier, ada wrote:\n> Make it 4.\n\nDo it.")
	assert.NotContains(t, message, "OUTSIDER")
}

func TestHandoffsOwnCopyIsNeitherANewCommentNorARequest(t *testing.T) {
	w := newWorld(t)
	proposed, number := w.inReview()
	w.ok(w.services.Store.EditThreads(w.ctx, proposed.ID, func(l *thread.List) (none store.ThreadOutcome, _ error) {
		l.Start(thread.Lines{Path: "price.txt", Line: 1}).
			Add(thread.Comment{Source: thread.Reviewer, Author: "Bob", Body: "@bot why 2?"})
		return none, nil
	}))
	// The webhook arrives before the publisher has recorded the copy.
	client, err := w.services.Settings.GitHubClient(w.ctx)
	w.ok(err)
	posted, err := client.PostReviewComment(w.ctx, repoName, number, github.NewReviewComment{
		Key: w.threads()[0].Comments[0].Key, Body: "@bot why 2?", Commit: proposed.HeadRef, Path: "price.txt", Line: 1,
	})
	w.ok(err)
	require.Len(t, w.threads(), 1)
	assert.Equal(t, []string{"reviewer: @bot why 2?"}, said(w.threads()[0]))
	assert.False(t, w.threads()[0].Unpublished())
	assert.Equal(t, task.InReview, w.one().Phase)

	w.ok(w.repo.Reply(w.ada, number, posted, "@bot answer Bob"))
	messages := unread(w.one())
	require.Len(t, messages, 1)
	assert.Contains(t, messages[0], "Thread 1, on price.txt")
	assert.Contains(t, messages[0], "Earlier, Bob wrote:\n> @bot why 2?\n\n@bot answer Bob")
}

func TestAReviewOnGitHubIsItsAuthorsLastReview(t *testing.T) {
	w := newWorld(t)
	_, number := w.inReview()
	w.ok(w.repo.AddReview(w.ada, number, githubtest.Review{State: "COMMENTED", Body: "Read it.", Commit: "c1"}),
		w.repo.AddReview(w.ada, number, githubtest.Review{State: "COMMENTED", Commit: "c2"}))
	assert.Equal(t, "c1", w.one().LastReviewedBy(task.Person{ID: w.ada.ID, Login: "ada"}))
}
