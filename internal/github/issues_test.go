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

func (w *world) ensureIssue(draft github.IssueDraft) github.Issue {
	w.t.Helper()
	issue, err := w.client.EnsureIssue(w.t.Context(), repoName, draft)
	require.NoError(w.t, err)
	return issue
}

func TestIssue(t *testing.T) {
	w := newWorld(t)
	require.NoError(t, w.repo.Assign(w.alice, w.openIssue(), "bot"))
	issue, err := w.client.Issue(t.Context(), repoName, 1)
	require.NoError(t, err)
	assert.Equal(t, github.Issue{
		Number: 1,
		Title:  "It is broken",
		Body:   "Please fix it.",
		URL:    w.repo.URL + "/issues/1",
		Open:   true,
		Author: github.User{
			ID:    w.alice.ID,
			Login: "alice",
		},
		Assignees: []string{"bot"},
		CreatedAt: issue.CreatedAt,
		UpdatedAt: issue.UpdatedAt,
	}, issue)
	assert.WithinDuration(t, time.Now(), issue.CreatedAt, time.Minute)
}

func TestAnAssignmentNamesTheAssignerNotTheActor(t *testing.T) {
	w := newWorld(t)
	number := w.openIssue()
	w.repo.Grant("carol", githubtest.Write)
	require.NoError(t, w.repo.Assign(w.alice, number, "bot"))
	require.NoError(t, w.repo.Unassign(w.alice, number, "bot"))
	require.NoError(t, w.repo.Assign(w.server.AddUser("carol"), number, "bot"))
	require.NoError(t, w.repo.Assign(w.alice, number, "reader"))
	events, err := w.client.IssueEvents(t.Context(), repoName, number)
	require.NoError(t, err)
	require.Len(t, events, 4)
	latest := events[2]
	assert.Equal(t, []string{"assigned", "bot", "carol"}, []string{latest.Kind, latest.Subject, latest.By.Login})
	assert.WithinDuration(t, time.Now(), latest.At, time.Minute)
}

func TestOnlyOurOwnMarkerCounts(t *testing.T) {
	w := newWorld(t)
	elsewhere := w.openIssue()
	number := w.openIssue()
	require.NoError(t, w.client.EnsureComment(t.Context(), repoName, elsewhere, "a --> b", "original"))
	marked := w.repo.Issue(elsewhere).Comments[0].Body
	assert.Equal(t, 1, strings.Count(marked, "-->"), "a key must not end the marker")

	require.NoError(t, w.repo.Comment(w.alice, number, marked))
	require.NoError(t, w.client.EnsureComment(t.Context(), repoName, number, "quoting", marked))
	for _, body := range []string{"draft", "final"} {
		require.NoError(t, w.client.EnsureComment(t.Context(), repoName, number, "a --> b", body))
	}

	comments, err := w.client.IssueComments(t.Context(), repoName, number)
	require.NoError(t, err)
	require.Len(t, comments, 3)
	assert.Equal(t, marked, comments[0].Body)
	assert.Equal(t, "alice", comments[0].Author.Login)
	assert.Contains(t, comments[1].Body, "original")
	assert.Contains(t, comments[2].Body, "final")
}

func TestOversizedTextIsCutAndStillFound(t *testing.T) {
	w := newWorld(t)
	draft := escalation("````text\n```\n" + strings.Repeat("é", 70_000))
	draft.Title = strings.Repeat("long\n", 100)
	first := w.ensureIssue(draft)
	assert.Equal(t, first.Number, w.ensureIssue(draft).Number)
	assert.Equal(t, 65_536, utf8.RuneCountInString(first.Body))
	assert.Contains(t, first.Body, "é\n````\n\n_The rest did not fit._\n\n<!-- handoff:")
	assert.Equal(t, 256, utf8.RuneCountInString(first.Title))
}

func TestEnsureIssueReopensItsOwn(t *testing.T) {
	w := newWorld(t)
	for _, key := range []string{"task-10", "task-11"} {
		w.ensureIssue(github.IssueDraft{Key: key, Title: "Another task"})
	}
	draft := escalation("first")
	draft.Since = time.Now().Add(10 * time.Minute) // Our clock runs ahead of GitHub's.
	number := w.ensureIssue(draft).Number
	require.Equal(t, 3, number)
	require.NoError(t,
		w.repo.Call(w.alice, http.MethodPatch, "/issues/3", map[string]any{"labels": []string{"bug"}}, nil))
	require.NoError(t, w.client.CloseIssue(t.Context(), repoName, number))
	require.Equal(t, "completed", w.repo.Issue(number).StateReason)

	draft.Body = "second"
	again := w.ensureIssue(draft)
	assert.Equal(t, number, again.Number)
	assert.True(t, again.Open)
	assert.Contains(t, again.Body, "second")
	assert.ElementsMatch(t, []string{"bug", "needs-human"}, w.repo.Issue(number).Labels)
}

func TestEnsureIssueDoesWithoutLabelAndAssignee(t *testing.T) {
	w := newWorld(t)
	w.repo.Grant("bot", githubtest.Read)
	w.server.Inject(githubtest.Fault{Path: "/assignees", Status: http.StatusUnprocessableEntity})
	issue := w.ensureIssue(escalation("report"))
	assert.True(t, issue.Open)
	assert.Empty(t, issue.Assignees)
	assert.Empty(t, w.repo.Labels())
}

func TestEnsureIssueWhereIssuesAreDisabled(t *testing.T) {
	w := newWorld(t, func(cfg *githubtest.RepoConfig) { cfg.IssuesDisabled = true })
	_, err := w.client.EnsureIssue(t.Context(), repoName, escalation("report"))
	require.ErrorIs(t, err, github.ErrIssuesDisabled)
	requireKind(t, fault.Deterministic, err)
	assert.Contains(t, fault.Of(err).Fix, "Turn on Issues")
}
