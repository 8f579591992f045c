package publish

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

var gitDataPath = regexp.MustCompile(`/git/(blobs|trees|commits)$`)

// signingFixture acts as an App, in a repository whose branches all require signatures.
func signingFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.UseApp()
	f.Remote.AddRuleset(githubtest.Ruleset{MergeRules: githubtest.MergeRules{Signatures: true}})
	return f
}

func (f *fixture) gitDataRequests() (count int) {
	for _, request := range f.Server.Requests() {
		if request.Method == http.MethodPost && gitDataPath.MatchString(request.Path) {
			count++
		}
	}
	return count
}

func TestSignedCopiesTakeThePlaceOfTheTasksCommits(t *testing.T) {
	f := signingFixture(t)
	first := f.attempt(map[string]string{"a.txt": "b\r\n", "bin": "\x00\xff", "empty": "", "d/é.txt": "é"})
	f.Revise()
	f.publish()
	require.Empty(t, f.Task().PushedSHA, "the agent builds on the unsigned commit")
	second := f.attempt(nil, "a.txt")
	f.Apply(task.LocalChecksFinished{Commit: second, Results: []task.CheckResult{{Name: "test", Passed: true}}})
	f.publish()

	signed := f.Task()
	require.Equal(t, signed.HeadSHA, signed.PushedSHA)
	assert.NotEqual(t, second, signed.HeadSHA)
	assert.True(t, signed.Verdict.LocalDone)
	assert.Equal(t, 2, f.commitsOnRemote())

	f.Settings.Env.DataDir = t.TempDir() // Another worker has only the database and the remote's base.
	b := f.Branch()
	history, err := b.History(t.Context(), signed)
	require.NoError(t, err)
	for i, unsigned := range []string{first, second} {
		before, err := b.Mirror.ReadCommit(t.Context(), unsigned)
		require.NoError(t, err)
		after, err := b.Mirror.ReadCommit(t.Context(), signed.Commits[i].SHA)
		require.NoError(t, err)
		assert.True(t, after.Signed)
		assert.Equal(t, before.Tree, after.Tree)
		assert.Equal(t, before.Message, after.Message)
		work, err := history.Attempt(t.Context(), after.SHA)
		require.NoError(t, err)
		assert.Equal(t, []string{after.SHA}, work.Commits, "the attempt can be reverted")
	}
}

func TestNothingIsSentForSigningWhileThePushIsHeld(t *testing.T) {
	f := signingFixture(t)
	commit := f.attempt(map[string]string{workflow: "on: push\n"})
	f.publish()
	require.NotNil(t, f.Task().Hold)
	assert.Zero(t, f.gitDataRequests())

	f.Apply(task.PushApproved{Commit: commit})
	f.publish()
	assert.Equal(t, 1, f.commitsOnRemote())
}

func TestAPushThatIsRepeatedAfterSigningSignsNothingAgain(t *testing.T) {
	f := signingFixture(t)
	f.attempt(map[string]string{"a.txt": "b\n"})
	f.lease = f.Claim(store.SyncJob)
	// The push arrives, and the worker dies before it can record that.
	signed, err := signAndPush(t.Context(), f.lease, f.Branch(), f.Task())
	require.NoError(t, err)
	requests := f.gitDataRequests()
	f.publish()

	assert.Equal(t, signed.HeadSHA, f.Task().PushedSHA)
	assert.Equal(t, requests, f.gitDataRequests())
	assert.Contains(t, f.Remote.Branches(), branchtest.HeadRef)
}
