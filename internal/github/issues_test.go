package github_test

import (
	"net/http"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func (f *fixture) ensureIssue(draft github.IssueDraft) github.Issue {
	f.t.Helper()
	issue, err := f.client.EnsureIssue(f.t.Context(), repoName, draft)
	require.NoError(f.t, err)
	return issue
}

func TestIssue(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.repo.Assign(f.alice, f.openIssue(), "bot"))
	issue, err := f.client.Issue(t.Context(), repoName, 1)
	require.NoError(t, err)
	assert.Equal(t, github.Issue{
		Number: 1,
		Title:  "It is broken",
		Body:   "Please fix it.",
		URL:    f.repo.URL + "/issues/1",
		Open:   true,
		Author: github.User{
			ID:    f.alice.ID,
			Login: "alice",
		},
		Assignees: []string{"bot"},
		CreatedAt: issue.CreatedAt,
		UpdatedAt: issue.UpdatedAt,
	}, issue)
	assert.WithinDuration(t, time.Now(), issue.CreatedAt, time.Minute)
}

func TestAnAssignmentNamesTheAssignerNotTheActor(t *testing.T) {
	f := newFixture(t)
	number := f.openIssue()
	f.repo.Grant("carol", githubtest.Write)
	require.NoError(t, f.repo.Assign(f.alice, number, "bot"))
	require.NoError(t, f.repo.Unassign(f.alice, number, "bot"))
	require.NoError(t, f.repo.Assign(f.server.AddUser("carol"), number, "bot"))
	require.NoError(t, f.repo.Assign(f.alice, number, "reader"))
	events, err := f.client.IssueEvents(t.Context(), repoName, number)
	require.NoError(t, err)
	require.Len(t, events, 4)
	latest := events[2]
	assert.Equal(t, []string{"assigned", "bot", "carol"}, []string{latest.Kind, latest.Subject, latest.By.Login})
	assert.WithinDuration(t, time.Now(), latest.At, time.Minute)
}

func TestOnlyOurOwnMarkerCounts(t *testing.T) {
	f := newFixture(t)
	elsewhere := f.openIssue()
	number := f.openIssue()
	require.NoError(t, f.client.EnsureComment(t.Context(), repoName, elsewhere, "a --> b", "original"))
	marked := f.repo.Issue(elsewhere).Comments[0].Body
	assert.Equal(t, 1, strings.Count(marked, "-->"), "a key must not end the marker")

	require.NoError(t, f.repo.Comment(f.alice, number, marked))
	require.NoError(t, f.client.EnsureComment(t.Context(), repoName, number, "quoting", marked))
	for _, body := range []string{"draft", "final"} {
		require.NoError(t, f.client.EnsureComment(t.Context(), repoName, number, "a --> b", body))
	}

	comments, err := f.client.IssueComments(t.Context(), repoName, number)
	require.NoError(t, err)
	require.Len(t, comments, 3)
	assert.Equal(t, marked, comments[0].Body)
	assert.Equal(t, "alice", comments[0].Author.Login)
	assert.Contains(t, comments[1].Body, "original")
	assert.Contains(t, comments[2].Body, "final")
}

func TestOversizedTextIsCutAndStillFound(t *testing.T) {
	f := newFixture(t)
	draft := escalation("````text\n```\n" + strings.Repeat("é", 70_000))
	draft.Title = strings.Repeat("long\n", 100)
	first := f.ensureIssue(draft)
	assert.Equal(t, first.Number, f.ensureIssue(draft).Number)
	assert.Equal(t, 65_536, utf8.RuneCountInString(first.Body))
	assert.Contains(t, first.Body, "é\n````\n\n_The rest did not fit._\n\n<!-- handoff:")
	assert.Equal(t, 256, utf8.RuneCountInString(first.Title))
}

func TestEnsureIssueReopensItsOwn(t *testing.T) {
	f := newFixture(t)
	for _, key := range []string{"task-10", "task-11"} {
		f.ensureIssue(github.IssueDraft{Key: key, Title: "Another task"})
	}
	draft := escalation("first")
	draft.Since = time.Now().Add(10 * time.Minute) // Our clock runs ahead of GitHub's.
	number := f.ensureIssue(draft).Number
	require.Equal(t, 3, number)
	require.NoError(t,
		f.repo.Call(f.alice, http.MethodPatch, "/issues/3", map[string]any{"labels": []string{"bug"}}, nil))
	require.NoError(t, f.client.CloseIssue(t.Context(), repoName, number))
	require.Equal(t, "completed", f.repo.Issue(number).StateReason)

	draft.Body = "second"
	again := f.ensureIssue(draft)
	assert.Equal(t, number, again.Number)
	assert.True(t, again.Open)
	assert.Contains(t, again.Body, "second")
	assert.ElementsMatch(t, []string{"bug", "needs-human"}, f.repo.Issue(number).Labels)
}

func TestEnsureIssueDoesWithoutLabelAndAssignee(t *testing.T) {
	f := newFixture(t)
	f.repo.Grant("bot", githubtest.Read)
	f.server.Inject(githubtest.Fault{Path: "/assignees", Status: http.StatusUnprocessableEntity})
	issue := f.ensureIssue(escalation("report"))
	assert.True(t, issue.Open)
	assert.Empty(t, issue.Assignees)
	assert.Empty(t, f.repo.Labels())
}

func TestEnsureIssueWhereIssuesAreDisabled(t *testing.T) {
	f := newFixture(t, func(cfg *githubtest.RepoConfig) { cfg.IssuesDisabled = true })
	_, err := f.client.EnsureIssue(t.Context(), repoName, escalation("report"))
	require.ErrorIs(t, err, github.ErrIssuesDisabled)
	requireKind(t, fault.Deterministic, err)
	assert.Contains(t, fault.Of(err).Fix, "Turn on Issues")
}
