package publish

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
)

func (f *fixture) editThreads(edit func(*thread.List)) {
	require.NoError(f.t, f.Store.EditThreads(f.t.Context(), branchtest.TaskID,
		func(threads *thread.List) (none store.ThreadOutcome, _ error) {
			edit(threads)
			return none, nil
		}))
}

func (f *fixture) threads() thread.List {
	threads, err := f.Store.Threads(f.t.Context(), branchtest.TaskID)
	require.NoError(f.t, err)
	return threads
}

// publishThreads also tries again what a fault has postponed, without waiting.
func (f *fixture) publishThreads() []githubtest.ReviewComment {
	f.publish()
	pending, err := f.Store.Publications(f.t.Context(), branchtest.TaskID)
	require.NoError(f.t, err)
	for _, publication := range pending {
		require.NoError(f.t, f.lease.PostponePublication(f.t.Context(), publication, -1))
	}
	f.publish()
	return f.Remote.PullRequests()[0].ReviewComments
}

func bobSays(body string) thread.Comment {
	return thread.Comment{Source: thread.Reviewer, Author: "Bob", Body: body}
}

func TestThreadsReachThePullRequestOnceEach(t *testing.T) {
	f := newFixture(t)
	f.Server.SetPageLimit(1)
	commit := f.attempt(map[string]string{"a.txt": "b\nc\nd\n"})
	f.editThreads(func(threads *thread.List) { // The pull request is not open yet.
		threads.Start(thread.Lines{Path: "a.txt", StartLine: 2, Line: 3, In: commit}).Add(bobSays("Ask @ada"))
		threads.Start(thread.Lines{Path: "not in the diff", Line: 1, In: commit}).Add(bobSays("Refused"))
		threads.Start(thread.Lines{Path: "a.txt", Line: 1, Removed: true}).Add(bobSays("Keep it"))
		threads.Start(thread.Lines{Path: "a.txt", Line: 40, Quote: "far", In: commit}).Add(bobSays("Outside"))
	})
	f.Server.Inject(githubtest.Fault{
		Method: http.MethodPost, Path: "/pulls/1/comments", After: true, Status: http.StatusBadGateway,
	})
	posted := f.publishThreads()
	require.Zero(t, f.Server.ClearFaults())
	require.Len(t, posted, 3, "a lost response makes no duplicate")
	assert.Equal(t, []int{2, 3}, []int{posted[0].StartLine, posted[0].Line})
	assert.True(t, strings.HasPrefix(posted[0].Body, "**Bob** wrote in Handoff:"), posted[0].Body)
	assert.NotContains(t, posted[0].Body, " @ada")
	assert.True(t, posted[1].Removed)
	assert.Zero(t, posted[2].Line)
	assert.Contains(t, posted[2].Body, "This is about line 40:\n\n```text\nfar\n```")
	assert.NotEmpty(t, f.threads()[1].Problem)

	f.Revise()
	f.editThreads(func(threads *thread.List) {
		threads.Find(1).Add(thread.Comment{Source: thread.Agent, Body: "Fixed."})
		threads.Find(3).Resolve(true, "Bob")
	})
	posted = f.publishThreads()
	require.Len(t, posted, 3, "the agent's reply waits for its work")
	assert.Equal(t, "bot", posted[1].ResolvedBy)

	f.attempt(map[string]string{"a.txt": "b\n"})
	require.Equal(t, task.Checking, f.Task().Phase)
	posted = f.publishThreads()
	require.Len(t, posted, 4)
	assert.Equal(t, posted[0].ID, posted[3].InReplyTo)

	f.editThreads(func(threads *thread.List) { threads.Find(3).Resolve(false, "Bob") })
	assert.Empty(t, f.publishThreads()[1].ResolvedBy)
	for _, th := range f.threads() {
		assert.False(t, th.Unpublished(), th.Number)
	}
}
