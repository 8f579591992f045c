package github_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func (w *world) updatedSince(since time.Time) (numbers []int) {
	for _, issue := range must(w.client.UpdatedIssues(w.t.Context(), repoName, since)) {
		numbers = append(numbers, issue.Number)
	}
	return numbers
}

func TestUpdatedIssuesFollowsCommentsReviewsAndCloses(t *testing.T) {
	w := newWorld(t)
	w.server.SetClockOffset(-time.Hour)
	commented := w.openIssue()
	closed := w.openIssue()
	pull := w.openPull()
	w.openIssue()
	for minutes, act := range []func() error{
		func() error { return w.repo.AddReview(w.bot, pull, githubtest.Review{State: "APPROVED"}) },
		func() error { return w.repo.Comment(w.alice, commented, "Well?") },
		func() error { return w.repo.CloseIssue(w.alice, closed) },
	} {
		w.server.SetClockOffset(time.Duration(minutes) * time.Minute)
		require.NoError(t, act())
	}
	assert.Equal(t, []int{pull, commented, closed},
		w.updatedSince(time.Now().Add(-time.Minute).In(time.FixedZone("east", 7200))))
}

func TestAnUpdateBetweenPagesHidesNoOtherIssue(t *testing.T) {
	w := newWorld(t)
	for range 4 {
		w.openIssue()
	}
	w.server.Inject(githubtest.Fault{Path: "/issues", Skip: 1, Do: func() {
		w.server.SetClockOffset(time.Minute)
		assert.NoError(t, w.repo.Comment(w.alice, 1, "Meanwhile"))
	}})
	assert.Equal(t, []int{2, 3, 4}, w.updatedSince(time.Time{}))
	assert.Equal(t, []int{1}, w.updatedSince(time.Now().Add(30*time.Second)), "the next poll has the one that moved")
}

func TestIssueEventsSayWhoDidIt(t *testing.T) {
	w := newWorld(t)
	n := w.openIssue()
	require.NoError(t, errors.Join(
		w.repo.Assign(w.alice, n, "bot"),
		w.repo.Unassign(w.alice, n, "bot"),
		w.repo.Label(w.bot, n, "good one"),
		w.repo.Label(w.bot, n, "bug"),
		w.repo.Unlabel(w.alice, n, "good one"),
		w.repo.CloseIssue(w.bot, n),
		w.repo.Reopen(w.alice, n),
	))
	var told []string
	for _, e := range must(w.client.IssueEvents(t.Context(), repoName, n)) {
		told = append(told, fmt.Sprintf("%s %s(%s)", e.By.Login, e.Kind, e.Subject))
	}
	assert.Equal(t, []string{
		"alice assigned(bot)", "alice unassigned(bot)", "bot labeled(good one)", "bot labeled(bug)",
		"alice unlabeled(good one)", "bot closed()", "alice reopened()",
	}, told)
	assert.Equal(t, []string{"bug"}, must(w.client.Issue(t.Context(), repoName, n)).Labels)
}

func TestReviewsAndTheirComments(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	n := w.openPull()
	sha := must(w.repo.Head(topic))
	require.NoError(t, w.repo.AddReview(w.bot, n, githubtest.Review{State: "PENDING", Body: "Unsent"}))
	require.NoError(t, w.repo.AddReview(w.alice, n,
		githubtest.Review{State: "CHANGES_REQUESTED", Body: "Nearly", Comments: []githubtest.LineComment{
			{Path: "fix.txt", StartLine: 1, Line: 2, Body: "Why?"}, {Path: "README.md", Line: 1, Body: "Typo"},
		}}))
	require.NoError(t, w.repo.Reply(w.bot, n, w.repo.PullRequests()[0].ReviewComments[0].ID, "Because."))
	must(w.repo.Commit(w.bot, topic, "Outdate the comment", map[string]string{"fix.txt": "better\n"}))

	reviews := must(w.client.Reviews(ctx, repoName, n))
	comments := must(w.client.ReviewComments(ctx, repoName, n))
	require.Len(t, reviews, 2)
	require.Len(t, comments, 3)
	first := reviews[0].ID
	at := reviews[0].At
	assert.Equal(t, github.Review{
		ID:        first,
		Author:    account(w.alice),
		State:     "changes_requested",
		Body:      "Nearly",
		CommitSHA: sha,
		At:        at,
	},
		reviews[0])
	assert.Equal(t, github.ReviewComment{
		Comment: github.Comment{
			ID:        comments[0].ID,
			Author:    account(w.alice),
			Body:      "Why?",
			CreatedAt: at,
			UpdatedAt: at,
		},
		ReviewID:  first,
		Path:      "fix.txt",
		StartLine: 1,
		Line:      2,
		DiffHunk:  "@@ -2 +2 @@",
	}, comments[0])
	assert.Equal(t, 1, comments[1].Line)
	assert.Equal(t, []int64{reviews[1].ID, comments[0].ID}, []int64{comments[2].ReviewID, comments[2].InReplyTo})
}

func TestEditedCommentsAndEyes(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	n := w.openPull()
	require.NoError(t, w.repo.Comment(w.alice, n, "Frist"))
	require.NoError(t, w.repo.AddReview(w.alice, n,
		githubtest.Review{State: "COMMENTED", Comments: []githubtest.LineComment{{Path: "fix.txt", Line: 1}}}))
	pull := w.repo.PullRequests()[0]
	w.server.SetClockOffset(time.Minute)
	require.NoError(t, w.repo.EditComment(w.alice, pull.Comments[0].ID, "First"))
	edited := must(w.client.IssueComments(ctx, repoName, n))[0]
	assert.True(t, edited.UpdatedAt.After(edited.CreatedAt))

	for range 2 {
		require.NoError(t, w.client.EnsureCommentEyes(ctx, repoName, edited.ID, false))
		require.NoError(t, w.client.EnsureCommentEyes(ctx, repoName, pull.ReviewComments[0].ID, true))
	}
	pull = w.repo.PullRequests()[0]
	assert.Len(t, pull.Comments[0].Reactions, 1)
	assert.Len(t, pull.ReviewComments[0].Reactions, 1)
}

func TestRequestReviewersPassesOverThoseWhoCannotBeAsked(t *testing.T) {
	w := newWorld(t)
	w.withApp("")
	n := w.openPull()
	w.repo.AddTeam("core")
	w.repo.AddTeam("docs")
	owners := []string{
		"@alice",
		"a@example.com",
		"@stranger",
		"@other/docs",
		"@acme/gone",
		"",
		"@Reader",
		"reader",
		"@acme/core",
		"bot",
	}
	w.server.Inject(githubtest.Fault{Path: "/requested_reviewers", Skip: 3, After: true, Status: http.StatusBadGateway})
	requireKind(t, fault.Transient, w.client.RequestReviewers(t.Context(), repoName, n, owners))
	require.NoError(t, w.client.RequestReviewers(t.Context(), repoName, n, owners))
	pull := w.repo.PullRequests()[0]
	assert.Equal(t, [][]string{{"reader", "bot"}, {"core"}}, [][]string{pull.Reviewers, pull.Teams})
}

func TestWhetherCopilotIsAssignable(t *testing.T) {
	w := newWorld(t)
	w.withApp("")
	assert.False(t, must(w.client.CopilotIsAssignable(t.Context(), repoName)))
	w.repo.SetCopilot(githubtest.Copilot{Assignable: true})
	assert.True(t, must(w.client.CopilotIsAssignable(t.Context(), repoName)))
}

func TestCopilotSettingsComeFromWhoeverMayRead(t *testing.T) {
	w := newWorld(t)
	read := func() (github.CopilotSettings, bool) {
		settings, offered, err := w.client.CopilotSettings(t.Context(), repoName)
		require.NoError(t, err)
		return settings, offered
	}
	w.repo.SetCopilot(githubtest.Copilot{FirewallEnabled: true, CustomAllowlist: []string{"example.com"}})
	w.withApp("")
	_, offered := read()
	assert.False(t, offered)

	w.withApp(w.bot.Token)
	settings, offered := read()
	assert.True(t, offered)
	assert.Equal(t, github.CopilotSettings{FirewallEnabled: true, CustomAllowlist: []string{"example.com"}}, settings)
	w.repo.SetCopilot(githubtest.Copilot{MCPConfiguration: []byte(`{"mcpServers":{}}`)})
	settings, _ = read()
	assert.JSONEq(t, `{"mcpServers":{}}`, string(settings.MCPConfiguration))
}
