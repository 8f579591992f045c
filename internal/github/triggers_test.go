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

func (f *fixture) updatedSince(since time.Time) (numbers []int) {
	for _, issue := range must(f.client.UpdatedIssues(f.t.Context(), repoName, since)) {
		numbers = append(numbers, issue.Number)
	}
	return numbers
}

func TestUpdatedIssuesFollowsCommentsReviewsAndCloses(t *testing.T) {
	f := newFixture(t)
	f.server.SetClockOffset(-time.Hour)
	commented := f.openIssue()
	closed := f.openIssue()
	pull := f.openPull()
	f.openIssue()
	for minutes, act := range []func() error{
		func() error { return f.repo.AddReview(f.bot, pull, githubtest.Review{State: "APPROVED"}) },
		func() error { return f.repo.Comment(f.alice, commented, "Well?") },
		func() error { return f.repo.CloseIssue(f.alice, closed) },
	} {
		f.server.SetClockOffset(time.Duration(minutes) * time.Minute)
		require.NoError(t, act())
	}
	assert.Equal(t, []int{pull, commented, closed},
		f.updatedSince(time.Now().Add(-time.Minute).In(time.FixedZone("east", 7200))))
}

func TestAnUpdateBetweenPagesHidesNoOtherIssue(t *testing.T) {
	f := newFixture(t)
	for range 4 {
		f.openIssue()
	}
	f.server.Inject(githubtest.Fault{Path: "/issues", Skip: 1, Do: func() {
		f.server.SetClockOffset(time.Minute)
		assert.NoError(t, f.repo.Comment(f.alice, 1, "Meanwhile"))
	}})
	assert.Equal(t, []int{2, 3, 4}, f.updatedSince(time.Time{}))
	assert.Equal(t, []int{1}, f.updatedSince(time.Now().Add(30*time.Second)), "the next poll has the one that moved")
}

func TestIssueEventsSayWhoDidIt(t *testing.T) {
	f := newFixture(t)
	n := f.openIssue()
	require.NoError(t, errors.Join(f.repo.Assign(f.alice, n, "bot"), f.repo.Unassign(f.alice, n, "bot"),
		f.repo.Label(f.bot, n, "good one"), f.repo.Label(f.bot, n, "bug"), f.repo.Unlabel(f.alice, n, "good one"),
		f.repo.CloseIssue(f.bot, n), f.repo.Reopen(f.alice, n)))
	var events []string
	for _, e := range must(f.client.IssueEvents(t.Context(), repoName, n)) {
		events = append(events, fmt.Sprintf("%s %s(%s)", e.By.Login, e.Kind, e.Subject))
	}
	assert.Equal(t, []string{
		"alice assigned(bot)", "alice unassigned(bot)", "bot labeled(good one)", "bot labeled(bug)",
		"alice unlabeled(good one)", "bot closed()", "alice reopened()",
	}, events)
	assert.Equal(t, []string{"bug"}, must(f.client.Issue(t.Context(), repoName, n)).Labels)
}

func TestReviewsAndTheirComments(t *testing.T) {
	f := newFixture(t)
	ctx := t.Context()
	n := f.openPull()
	sha := must(f.repo.Head(topic))
	require.NoError(t, f.repo.AddReview(f.bot, n, githubtest.Review{State: "PENDING", Body: "Unsent"}))
	require.NoError(t, f.repo.AddReview(f.alice, n,
		githubtest.Review{State: "CHANGES_REQUESTED", Body: "Nearly", Comments: []githubtest.LineComment{
			{Path: "fix.txt", StartLine: 1, Line: 2, Body: "Why?"}, {Path: "README.md", Line: 1, Body: "Typo"},
		}}))
	require.NoError(t, f.repo.Reply(f.bot, n, f.repo.PullRequests()[0].ReviewComments[0].ID, "Because."))
	must(f.repo.Commit(f.bot, topic, "Outdate the comment", map[string]string{"fix.txt": "better\n"}))

	reviews := must(f.client.Reviews(ctx, repoName, n))
	comments := must(f.client.ReviewComments(ctx, repoName, n))
	require.Len(t, reviews, 2)
	require.Len(t, comments, 3)
	first := reviews[0].ID
	at := reviews[0].At
	want := github.Review{
		ID:        first,
		Author:    account(f.alice),
		State:     "changes_requested",
		Body:      "Nearly",
		CommitSHA: sha,
		At:        at,
	}
	assert.Equal(t, want, reviews[0])
	assert.Equal(t, github.ReviewComment{
		Comment: github.Comment{
			ID:        comments[0].ID,
			Author:    account(f.alice),
			Body:      "Why?",
			CreatedAt: at,
			UpdatedAt: at,
		},
		ReviewID:  first,
		Path:      "fix.txt",
		StartLine: 1,
		Line:      2,
		DiffHunk:  "@@ -2 +2 @@",
		Original:  github.OriginalPosition{Commit: sha, StartLine: 1, Line: 2},
	}, comments[0])
	assert.Equal(t, 1, comments[1].Line)
	assert.Equal(t, []int64{reviews[1].ID, comments[0].ID}, []int64{comments[2].ReviewID, comments[2].InReplyTo})
}

func TestEditedCommentsAndEyes(t *testing.T) {
	f := newFixture(t)
	ctx := t.Context()
	n := f.openPull()
	require.NoError(t, f.repo.Comment(f.alice, n, "Frist"))
	require.NoError(t, f.repo.AddReview(f.alice, n,
		githubtest.Review{State: "COMMENTED", Comments: []githubtest.LineComment{{Path: "fix.txt", Line: 1}}}))
	pull := f.repo.PullRequests()[0]
	f.server.SetClockOffset(time.Minute)
	require.NoError(t, f.repo.EditComment(f.alice, pull.Comments[0].ID, "First"))
	edited := must(f.client.IssueComments(ctx, repoName, n))[0]
	assert.True(t, edited.UpdatedAt.After(edited.CreatedAt))

	for range 2 {
		require.NoError(t, f.client.EnsureCommentEyes(ctx, repoName, edited.ID, false))
		require.NoError(t, f.client.EnsureCommentEyes(ctx, repoName, pull.ReviewComments[0].ID, true))
	}
	pull = f.repo.PullRequests()[0]
	assert.Len(t, pull.Comments[0].Reactions, 1)
	assert.Len(t, pull.ReviewComments[0].Reactions, 1)
}

func TestRequestReviewersSkipsThoseWhoCannotBeAsked(t *testing.T) {
	f := newFixture(t)
	f.withApp("")
	n := f.openPull()
	f.repo.AddTeam("core")
	f.repo.AddTeam("docs")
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
	f.server.Inject(githubtest.Fault{Path: "/requested_reviewers", Skip: 3, After: true, Status: http.StatusBadGateway})
	requireKind(t, fault.Transient, f.client.RequestReviewers(t.Context(), repoName, n, owners))
	require.NoError(t, f.client.RequestReviewers(t.Context(), repoName, n, owners))
	pull := f.repo.PullRequests()[0]
	assert.Equal(t, [][]string{{"reader", "bot"}, {"core"}}, [][]string{pull.Reviewers, pull.Teams})
}

func TestWhetherCopilotIsAssignable(t *testing.T) {
	f := newFixture(t)
	assert.False(t, must(f.client.CopilotIsAssignable(t.Context(), repoName)))
	f.repo.SetCopilot(githubtest.Copilot{Assignable: true})
	assert.True(t, must(f.client.CopilotIsAssignable(t.Context(), repoName)))
	f.withApp("")
	assert.False(t, must(f.client.CopilotIsAssignable(t.Context(), repoName)), "GitHub never shows it to an App")
	assert.False(t, f.client.CanSeeCopilot())
}

func TestCopilotSettingsComeFromWhoeverMayRead(t *testing.T) {
	f := newFixture(t)
	read := func() (github.CopilotSettings, bool) {
		settings, offered, err := f.client.CopilotSettings(t.Context(), repoName)
		require.NoError(t, err)
		return settings, offered
	}
	f.repo.SetCopilot(githubtest.Copilot{FirewallEnabled: true, CustomAllowlist: []string{"example.com"}})
	f.withApp("")
	_, offered := read()
	assert.False(t, offered)

	f.withApp(f.bot.Token)
	settings, offered := read()
	assert.True(t, offered)
	assert.Equal(t, github.CopilotSettings{
		FirewallEnabled: true, CustomAllowlist: []string{"example.com"},
		EnabledTools: map[string]bool{
			"codeql": true, "copilot_code_review": true,
			"dependency_vulnerability_checks": true, "secret_scanning": true,
		},
	}, settings)
	f.repo.SetCopilot(githubtest.Copilot{MCPConfiguration: []byte(`{"mcpServers":{}}`)})
	settings, _ = read()
	assert.JSONEq(t, `{"mcpServers":{}}`, string(settings.MCPConfiguration))
}
