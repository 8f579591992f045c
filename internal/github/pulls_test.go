package github_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func (w *world) ensurePull(body string) (github.PullRequest, error) {
	return w.client.EnsurePullRequest(w.t.Context(), repoName,
		github.PullRequestDraft{Head: topic, Base: "main", Title: "Fix it", Body: body})
}

func (w *world) mustEnsurePull(body string) github.PullRequest {
	w.t.Helper()
	pull, err := w.ensurePull(body)
	require.NoError(w.t, err)
	return pull
}

func TestPullRequestFollowsItsBranch(t *testing.T) {
	w := newWorld(t)
	first := w.pushTopic()
	opened := w.mustEnsurePull("Summary")
	want := github.PullRequest{
		ID:      opened.ID,
		NodeID:  fmt.Sprint("N_", opened.ID),
		Number:  1,
		URL:     w.repo.URL + "/pull/1",
		HeadSHA: first,
		Draft:   true,
		Open:    true,
		Title:   "Fix it",
		Body:    w.repo.Issue(1).Body,
		HeadRef: topic,
		BaseRef: "main",
		BaseSHA: must(w.repo.Head("main")),
		Author:  account(w.bot),
	}
	assert.Equal(t, want, opened)

	want.HeadSHA = w.pushTopic()
	read, err := w.client.PullRequest(t.Context(), repoName, 1)
	require.NoError(t, err)
	assert.Equal(t, want, read)
	asIssue, err := w.client.Issue(t.Context(), repoName, 1)
	require.NoError(t, err)
	assert.True(t, asIssue.IsPullRequest)
}

func TestEnsurePullRequestKeepsWhatPeopleWrote(t *testing.T) {
	const ours = "<!-- handoff:start -->\nnew\n<!-- handoff:end -->"
	full := strings.Repeat("x", 65_536)
	for name, tc := range map[string]struct{ edited, want string }{
		"around our section":   {"Above\r\n<!-- handoff:start -->\r\nold\r\n<!-- handoff:end -->\r\nBelow", "Above\r\n" + ours + "\r\nBelow"},
		"in place of it":       {"Mine alone", "Mine alone\n\n" + ours},
		"over its end marker":  {"<!-- handoff:start -->\nMine", "<!-- handoff:start -->\nMine\n\n" + ours},
		"up to GitHub's limit": {full, full},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.pushTopic()
			w.mustEnsurePull("old")
			require.NoError(t, w.repo.Edit(w.alice, 1, "A better title", tc.edited))
			w.mustEnsurePull("<!-- handoff:end -->" + full)
			w.mustEnsurePull("new")
			assert.Equal(t, tc.want, w.repo.Issue(1).Body)
			assert.Equal(t, "A better title", w.repo.Issue(1).Title)
		})
	}
}

func TestEnsurePullRequestLeavesAFinishedOneAlone(t *testing.T) {
	for name, finish := range map[string]func(*githubtest.Repo, githubtest.User, int) error{
		"closed": (*githubtest.Repo).CloseIssue,
		"merged": (*githubtest.Repo).Merge,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.pushTopic()
			require.NoError(t, finish(w.repo, w.alice, w.mustEnsurePull("old").Number))
			w.pushTopic()
			before := w.writes()
			pull := w.mustEnsurePull("new")
			assert.False(t, pull.Open)
			assert.Equal(t, name == "merged", pull.Merged)
			assert.Equal(t, before, w.writes())
		})
	}
}

func TestEnsurePullRequestWhereDraftsAreUnsupported(t *testing.T) {
	w := newWorld(t, func(cfg *githubtest.RepoConfig) { cfg.NoDrafts = true })
	w.pushTopic()
	pull := w.mustEnsurePull("Summary")
	assert.True(t, pull.Open)
	assert.False(t, pull.Draft)
}

func TestARefusedPullRequestNamesTheCause(t *testing.T) {
	w := newWorld(t)
	w.pushTopic()
	for cause, draft := range map[string]github.PullRequestDraft{
		"holds nothing that its base lacks":  {Head: "main", Base: topic, Title: "Fix it"},
		"The base branch is not on GitHub":   {Head: topic, Base: "gone", Title: "Fix it"},
		"The task's branch is not on GitHub": {Head: "gone", Base: "main", Title: "Fix it"},
	} {
		_, err := w.client.EnsurePullRequest(t.Context(), repoName, draft)
		requireKind(t, fault.Deterministic, err)
		assert.Contains(t, fault.Explain(err), cause)
	}
}

func TestPullRequestsOfPeople(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	forked := must(w.repo.OpenForkPullRequest(w.server.AddUser("reader"),
		githubtest.NewPull{Head: topic, Title: "Mine"}, map[string]string{"a": "a"}))
	assert.True(t, must(w.client.PullRequest(ctx, repoName, forked)).FromFork)
	openNumber := func() int {
		pull, found, err := w.client.OpenPullRequestOf(ctx, repoName, topic)
		require.NoError(t, err)
		assert.Equal(t, pull.Number != 0, found)
		return pull.Number
	}
	assert.Zero(t, openNumber(), "a fork's branch is not ours, whatever its name")

	number := w.openPull()
	assert.Equal(t, number, openNumber())
	require.NoError(t, w.repo.CloseIssue(w.alice, number))
	assert.Zero(t, openNumber())
}

func TestAConflictCountsOnceGitHubHasFoundIt(t *testing.T) {
	w := newWorld(t)
	number := w.openPull()
	conflicted := func() bool { return must(w.client.PullRequest(t.Context(), repoName, number)).Conflicted }
	assert.Equal(t, []bool{false, false}, []bool{conflicted(), conflicted()})
	must(w.repo.Commit(w.alice, "main", "Clash", map[string]string{"fix.txt": "otherwise\n"}))
	assert.Equal(t, []bool{false, true}, []bool{conflicted(), conflicted()})
}

func TestIsProtected(t *testing.T) {
	w := newWorld(t)
	w.repo.Protect("main", githubtest.Protection{})
	w.repo.AddRuleset(githubtest.Ruleset{OtherRules: []string{"non_fast_forward", "required_signatures"}})
	w.repo.AddRuleset(githubtest.Ruleset{Branches: "release/*", RequirePullRequest: true})
	w.repo.AddRuleset(githubtest.Ruleset{Branches: "locked/*", RestrictCreation: true})
	for _, branch := range []string{"release/1", "locked/old", topic} {
		must(w.repo.Commit(w.alice, branch, "Start", nil))
	}
	for branch, want := range map[string]bool{"main": true, "release/1": true, "locked/new": true, "locked/old": false, topic: false, "new": false} {
		assert.Equal(t, want, must(w.client.IsProtected(t.Context(), repoName, branch)), branch)
	}
}
