package trigger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func TestTheAppAloneLeavesCopilotsMentionToCopilot(t *testing.T) {
	w := newWorld(t)
	w.useApp()
	w.repo.SetCopilot(githubtest.Copilot{Assignable: true})
	w.ok(w.repo.Comment(w.ada, w.issue(w.ada), "@copilot fix it"))
	require.Empty(t, w.settle())

	w.configure(admin.RepositoryChange{TriggerMentions: &[]string{"@copilot"}})
	w.repo.Grant("Copilot", githubtest.Write)
	w.ok(w.repo.Comment(w.ada, w.pull(w.hub.AddUser("Copilot"), "topic"), "@copilot fix it"))
	require.Empty(t, w.settle(), "the pull request is Copilot's")
	w.ok(w.repo.Comment(w.ada, w.issue(w.ada), "@copilot fix it"))
	w.one()
}

func TestThePollerHearsAReviewThatTheListingDoesNotShow(t *testing.T) {
	w := pollingWorld(t)
	w.reconciler.PollInterval = time.Nanosecond
	_, number := w.inReview()
	w.hub.Inject(githubtest.Fault{Path: "/issues", Status: 502, Times: 100})
	w.poll()
	w.ok(w.repo.AddReview(w.ada, number, githubtest.Review{State: "CHANGES_REQUESTED", Body: "Make it 4."}))
	assert.Len(t, unread(w.poll()[0]), 1)
}

func TestThePollerReadsPastTheNinetyNinthPage(t *testing.T) {
	w := pollingWorld(t)
	w.hub.SetPageLimit(1)
	for range 101 {
		w.issue(w.ada)
	}
	client, err := w.services.Settings.GitHubClient(w.ctx)
	w.ok(err)
	issues, err := client.UpdatedIssues(w.ctx, repoName, time.Time{})
	w.ok(err)
	assert.Len(t, issues, 101)
}
