package github_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func (f *fixture) ensurePull(body string) (github.PullRequest, error) {
	return f.client.EnsurePullRequest(f.t.Context(), repoName,
		github.PullRequestDraft{Head: topic, Base: "main", Title: "Fix it", Body: body})
}

func (f *fixture) mustEnsurePull(body string) github.PullRequest {
	f.t.Helper()
	pull, err := f.ensurePull(body)
	require.NoError(f.t, err)
	return pull
}

func TestPullRequestFollowsItsBranch(t *testing.T) {
	f := newFixture(t)
	first := f.pushTopic()
	opened := f.mustEnsurePull("Summary")
	want := github.PullRequest{
		MergeState: "unknown",
		ID:         opened.ID,
		NodeID:     fmt.Sprint("N_", opened.ID),
		Number:     1,
		URL:        f.repo.URL + "/pull/1",
		HeadSHA:    first,
		Draft:      true,
		Open:       true,
		Title:      "Fix it",
		Body:       f.repo.Issue(1).Body,
		HeadRef:    topic,
		BaseRef:    "main",
		BaseSHA:    must(f.repo.Head("main")),
		Author:     account(f.bot),
	}
	assert.Equal(t, want, opened)

	want.HeadSHA = f.pushTopic()
	read, err := f.client.PullRequest(t.Context(), repoName, 1)
	require.NoError(t, err)
	assert.Equal(t, want, read)
	asIssue, err := f.client.Issue(t.Context(), repoName, 1)
	require.NoError(t, err)
	assert.True(t, asIssue.IsPullRequest)
}

func TestEnsurePullRequestKeepsWhatPeopleWrote(t *testing.T) {
	const ours = "<!-- handoff:start -->\nnew\n<!-- handoff:end -->"
	full := strings.Repeat("x", 65_536)
	for name, tc := range map[string]struct{ edited, want string }{
		"around our section": {
			"Above\r\n<!-- handoff:start -->\r\nold\r\n<!-- handoff:end -->\r\nBelow", "Above\r\n" + ours + "\r\nBelow",
		},
		"in place of it":       {"Mine alone", "Mine alone\n\n" + ours},
		"over its end marker":  {"<!-- handoff:start -->\nMine", "<!-- handoff:start -->\nMine\n\n" + ours},
		"up to GitHub's limit": {full, full},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.pushTopic()
			f.mustEnsurePull("old")
			require.NoError(t, f.repo.Edit(f.alice, 1, "A better title", tc.edited))
			f.mustEnsurePull("<!-- handoff:end -->" + full)
			f.mustEnsurePull("new")
			assert.Equal(t, tc.want, f.repo.Issue(1).Body)
			assert.Equal(t, "A better title", f.repo.Issue(1).Title)
		})
	}
}

func TestEnsurePullRequestLeavesAFinishedOneAlone(t *testing.T) {
	for name, finish := range map[string]func(*githubtest.Repo, githubtest.User, int) error{
		"closed": (*githubtest.Repo).CloseIssue,
		"merged": (*githubtest.Repo).Merge,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.pushTopic()
			require.NoError(t, finish(f.repo, f.alice, f.mustEnsurePull("old").Number))
			f.pushTopic()
			before := f.writes()
			pull := f.mustEnsurePull("new")
			assert.False(t, pull.Open)
			assert.Equal(t, name == "merged", pull.Merged)
			assert.Equal(t, before, f.writes())
		})
	}
}

func TestEnsurePullRequestWhereDraftsAreUnsupported(t *testing.T) {
	f := newFixture(t, func(cfg *githubtest.RepoConfig) { cfg.NoDrafts = true })
	f.pushTopic()
	pull := f.mustEnsurePull("Summary")
	assert.True(t, pull.Open)
	assert.False(t, pull.Draft)
}

func TestARefusedPullRequestNamesTheCause(t *testing.T) {
	f := newFixture(t)
	f.pushTopic()
	for cause, draft := range map[string]github.PullRequestDraft{
		"holds nothing that its base lacks":  {Head: "main", Base: topic, Title: "Fix it"},
		"The base branch is not on GitHub":   {Head: topic, Base: "gone", Title: "Fix it"},
		"The task's branch is not on GitHub": {Head: "gone", Base: "main", Title: "Fix it"},
	} {
		_, err := f.client.EnsurePullRequest(t.Context(), repoName, draft)
		requireKind(t, fault.Deterministic, err)
		assert.Contains(t, fault.Explain(err), cause)
	}
}

func TestPullRequestsOfPeople(t *testing.T) {
	f := newFixture(t)
	ctx := t.Context()
	forked := must(f.repo.OpenForkPullRequest(f.server.AddUser("reader"),
		githubtest.NewPull{Head: topic, Title: "Mine"}, map[string]string{"a": "a"}))
	assert.True(t, must(f.client.PullRequest(ctx, repoName, forked)).FromFork)
	openNumber := func() int {
		pull, found, err := f.client.OpenPullRequestOf(ctx, repoName, topic)
		require.NoError(t, err)
		assert.Equal(t, pull.Number != 0, found)
		return pull.Number
	}
	assert.Zero(t, openNumber(), "a fork's branch is not ours, whatever its name")

	number := f.openPull()
	assert.Equal(t, number, openNumber())
	require.NoError(t, f.repo.CloseIssue(f.alice, number))
	assert.Zero(t, openNumber())
}

func TestAConflictCountsOnceGitHubHasFoundIt(t *testing.T) {
	f := newFixture(t)
	number := f.openPull()
	conflicted := func() bool {
		return must(f.client.PullRequest(t.Context(), repoName, number)).Mergeability == github.Conflicts
	}
	assert.Equal(t, []bool{false, false}, []bool{conflicted(), conflicted()})
	must(f.repo.Commit(f.alice, "main", "Clash", map[string]string{"fix.txt": "otherwise\n"}))
	assert.Equal(t, []bool{false, true}, []bool{conflicted(), conflicted()})
}

func TestIsProtected(t *testing.T) {
	f := newFixture(t)
	f.repo.Protect("main", githubtest.Protection{})
	f.repo.AddRuleset(githubtest.Ruleset{OtherRules: []string{"non_fast_forward", "required_signatures"}})
	f.repo.AddRuleset(githubtest.Ruleset{Branches: "release/*", RequirePullRequest: true})
	f.repo.AddRuleset(githubtest.Ruleset{Branches: "locked/*", RestrictCreation: true})
	for _, branch := range []string{"release/1", "locked/old", topic} {
		must(f.repo.Commit(f.alice, branch, "Start", nil))
	}
	for branch, want := range map[string]bool{
		"main": true, "release/1": true, "locked/new": true, "locked/old": false, topic: false, "new": false,
	} {
		assert.Equal(t, want, must(f.client.IsProtected(t.Context(), repoName, branch)), branch)
	}
}

func TestEnsurePullRequestFindsAKnownOneWithoutSearching(t *testing.T) {
	f := newFixture(t)
	number := f.openPull()
	draft := github.PullRequestDraft{Number: number, Head: topic, Base: "main", Title: "Fix it", Body: "Newer"}
	assert.Contains(t, must(f.client.EnsurePullRequest(t.Context(), repoName, draft)).Body, "Newer")
	for _, request := range f.server.Requests() {
		assert.False(t, request.Method == http.MethodGet && strings.HasSuffix(request.Path, "/pulls"))
	}
}

func TestATeamThatHandoffMayNotSeeIsReported(t *testing.T) {
	f := newFixture(t)
	number := f.openPull()
	f.repo.AddTeam("core")
	f.server.Inject(githubtest.Fault{
		Path: "/requested_reviewers", Times: 1, Status: http.StatusUnprocessableEntity,
		Message: "Could not resolve to a node with the global id of the team.",
	})
	err := f.client.RequestReviewers(t.Context(), repoName, number, []string{"@acme/core", "@reader"})
	assert.ErrorContains(t, err, "the team acme/core")
	assert.Equal(t, []string{"reader"}, f.repo.PullRequests()[0].Reviewers)
}
