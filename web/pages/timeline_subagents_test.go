package pages

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

func TestASecondOpinionThatNeverEndedIsNotShownAsRunning(t *testing.T) {
	var log []event.Event
	add := func(agentID string, payload event.Payload) {
		e := event.New(payload).At("task", int64(len(log)+1))
		e.AgentID = agentID
		log = append(log, e)
	}
	states := func() (states []string) {
		for _, item := range treeOf("task", log)[0] {
			if item.Subagent != nil {
				assert.False(t, item.Subagent.Paused)
				states = append(states, item.Subagent.State)
			}
		}
		return states
	}
	add(event.OpinionAgentPrefix+"a", event.SubagentStarted{})
	add("", event.PhaseChanged{Phase: string(task.Checking)})
	assert.Equal(t, []string{running}, states())

	add(event.OpinionAgentPrefix+"b", event.SubagentStarted{})
	assert.Equal(t, []string{failed, running}, states(), "its worker died")

	add("", event.PhaseChanged{Phase: string(task.Stopped)})
	assert.Equal(t, []string{failed, failed}, states())
}
