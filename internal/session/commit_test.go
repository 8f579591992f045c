package session

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/task"
)

const workflow = ".github/workflows/ci.yml"

var done = agent.Outcome{Answer: "Done."}

// openSession returns a session whose copy of the task is current, as it is when the agent starts.
func openSession(t *testing.T, f *branchtest.Fixture) *session {
	s := &session{runner: &Runner{Store: f.Store, Settings: f.Settings, Branches: f.Branches}, lease: f.Session}
	s.secrets = &secretSet{}
	require.NoError(t, s.reload(t.Context()))
	require.NoError(t, s.openBranch(t.Context()))
	return s
}

// revising returns a task whose first commit changed a workflow and failed a check, and that commit.
func revising(t *testing.T) (f *branchtest.Fixture, first string) {
	f = branchtest.New(t, map[string]string{"a.txt": "a\n"})
	f.Turn(map[string]string{workflow: "on: push\n"})
	require.NoError(t, openSession(t, f).commit(t.Context(), done))
	first = f.Task().HeadSHA
	f.Revise()
	f.Turn(map[string]string{"a.txt": "b\n"}, workflow)
	return f, first
}

func headBuildsOn(t *testing.T, f *branchtest.Fixture, commit string) bool {
	return f.Branch().Mirror.IsAncestor(t.Context(), commit, f.Task().HeadSHA)
}

func TestACommitThatIsHeldDuringTheRevisionStaysOutOfTheHistory(t *testing.T) {
	t.Parallel()
	f, first := revising(t)
	s := openSession(t, f)
	f.Apply(task.PushHeld{Hold: task.Hold{Commit: first}})

	require.NoError(t, s.commit(t.Context(), done))

	assert.Equal(t, task.Checking, f.Task().Phase)
	assert.False(t, headBuildsOn(t, f, first))
}

func TestACommitThatIsApprovedDuringTheRevisionIsBuiltOn(t *testing.T) {
	t.Parallel()
	f, first := revising(t)
	f.Apply(task.PushHeld{Hold: task.Hold{Commit: first}})
	s := openSession(t, f)
	f.Apply(task.PushApproved{Commit: first}, task.Pushed{Commit: first})

	require.NoError(t, s.commit(t.Context(), done))

	assert.NotEqual(t, first, f.Task().HeadSHA)
	assert.True(t, headBuildsOn(t, f, first))
}

func TestAHoldThatArrivesWhileTheCommitIsMadeDiscardsTheCommit(t *testing.T) {
	t.Parallel()
	f, first := revising(t)
	s := openSession(t, f)
	f.Apply(task.PushHeld{Hold: task.Hold{Commit: first}})

	require.ErrorIs(t, s.tryCommit(t.Context(), done), task.ErrParentChanged)

	assert.Equal(t, task.Working, f.Task().Phase)
	assert.Equal(t, first, f.Task().HeadSHA)
	last, err := f.Store.LastCheckpoint(t.Context(), branchtest.TaskID)
	require.NoError(t, err)
	assert.Empty(t, last.CommitSHA)
}
