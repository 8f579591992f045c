package publish

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

func TestAStopPushesNoRefusedWorkAndSaysWhy(t *testing.T) {
	f := newFixture(t)
	first := f.attempt(map[string]string{"a.txt": "b\n"})
	f.Revise()
	f.Turn(map[string]string{"a.txt": "TODO\n"})
	refusal := task.Concern{Problem: "A hook refused it.", Blocks: true, Rejects: true}
	f.Apply(task.ConcernsRaised{Concerns: []task.Concern{refusal}}, task.SettledChanged{Settled: true},
		task.StopRequested{})
	f.publish()

	assert.Equal(t, first, f.Task().PushedSHA)
	assert.True(t, f.Task().Uncommitted)
	var log string
	require.NoError(t, f.Store.EachEvent(t.Context(), branchtest.TaskID, func(e event.Event) { log += string(e.Data) },
		event.New(event.SessionInfo{}).Type))
	assert.Contains(t, log, "not committed or pushed. A hook refused it.")
}
