package session

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/task"
)

func TestAFullCacheOfWorkspacesDropsAWaitingTasksLast(t *testing.T) {
	var cache IdleWorkspaces
	for i := range 200 {
		cache.put(&idleWorkspace{taskID: strconv.Itoa(i), waits: i == 0})
	}
	assert.Len(t, cache.kept, maxIdleWorkspaces)
	assert.NotNil(t, cache.take("0", 1))
	assert.Nil(t, cache.take("1", 1))
	assert.NotNil(t, cache.take("199", 1))
}

func TestAWorkspaceIsDroppedIfTheAgentHasRunElsewhere(t *testing.T) {
	var cache IdleWorkspaces
	cache.put(&idleWorkspace{taskID: "a", run: 4})
	assert.Nil(t, cache.take("a", 6))
	assert.Empty(t, cache.kept)
}

func TestWorkspacesThatAreNotWorthKeepingAreSwept(t *testing.T) {
	f := branchtest.New(t, map[string]string{"a.txt": "a\n"})
	cache := IdleWorkspaces{Store: f.Store, Dir: t.TempDir()}
	survives := func(id string, age time.Duration) bool {
		cache.Clear()
		cache.put(&idleWorkspace{taskID: id, since: time.Now().Add(-age)})
		cache.sweep(t.Context())
		return len(cache.kept) == 1
	}
	require.True(t, survives(branchtest.TaskID, time.Minute))
	assert.False(t, survives(branchtest.TaskID, 2*maxIdleTime), "too old")
	assert.False(t, survives("deleted", 0))

	cache.MinFreeBytes = 1 << 62
	assert.False(t, survives(branchtest.TaskID, 0), "the disk is short")
	cache.MinFreeBytes = 0
	f.Apply(task.StopRequested{}, task.CloseRequested{})
	assert.False(t, survives(branchtest.TaskID, 0), "the task has ended")
}
