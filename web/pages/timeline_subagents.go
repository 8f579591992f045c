package pages

import (
	"cmp"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

// subagent is one run of a sub-agent, shown in the timeline under the call that started it. The second opinion
// is shown in the same way, but has no call.
type subagent struct {
	Name, Description, Model, Error string
	State                           string
	// Paused means that the task is not working, so a running sub-agent is not either.
	Paused bool
	Totals event.SubagentCompleted
	// Log is filled in for a page. A stream sends the entries one by one.
	Log       logPage
	delegates bool
}

// Unfolded reports whether the sub-agent starts expanded: it is running, has failed, or has sub-agents of its own.
func (s *subagent) Unfolded() bool { return s.State != passed || s.delegates }

// Took returns the duration, rounded to seconds if it is at least one.
func (s *subagent) Took() time.Duration {
	took := time.Duration(s.Totals.DurationMs) * time.Millisecond
	if took < time.Second {
		return took
	}
	return took.Round(time.Second)
}

// Tokens counts what the sub-agent itself used.
func (s *subagent) Tokens() int { return int(s.Totals.TotalTokens) }

// callerOf returns the ID of the agent that started a sub-agent, by dropping the last segment of the sub-agent's ID.
// That segment ends in the call's ID, which may itself contain a slash.
func callerOf(agentID, callID string) string {
	path := strings.TrimSuffix(agentID, callID)
	return path[:max(0, strings.LastIndexByte(path, '/'))]
}

func (t *timeline) followSubagents(e event.Event) {
	agent := t.agent(e.AgentID)
	event.On(e, func(p event.SubagentStarted) {
		if e.FromSecondOpinion() {
			t.interruptSecondOpinion()
			agent.node = t.newEntry(e)
		} else {
			e.AgentID = callerOf(e.AgentID, p.ToolCallID)
			agent.node = t.call(e, p.ToolCallID)
		}
		agent.node.Subagent = &subagent{
			Name:        cmp.Or(p.AgentDisplayName, p.AgentName),
			Description: p.AgentDescription,
			Model:       p.Model,
			State:       running,
		}
		if above := agent.node.Parent; above != nil {
			above.Subagent.delegates = true
		}
	})
	end := func(state string, totals event.SubagentCompleted, failure string) {
		if agent.node != nil {
			node := t.markChanged(agent.node).Subagent
			node.State = state
			node.Totals = totals
			node.Error = failure
		}
	}
	event.On(e, func(p event.SubagentCompleted) { end(passed, p, "") })
	event.On(e, func(p event.SubagentFailed) { end(failed, p.SubagentCompleted, p.Error) })
	event.On(e, func(p event.PhaseChanged) {
		if task.Phase(p.Phase) != task.Checking {
			t.interruptSecondOpinion()
		}
		t.pauseSubagents(task.Phase(p.Phase) != task.Working)
	})
}

// interruptSecondOpinion ends a second opinion that a stop or a worker's death left running. It is never resumed.
func (t *timeline) interruptSecondOpinion() {
	for _, agent := range t.agents {
		if agent.node != nil && agent.node.Call == nil && agent.node.Subagent.State == running {
			node := t.markChanged(agent.node).Subagent
			node.State = failed
			node.Error = "It was interrupted."
		}
	}
}

func (t *timeline) pauseSubagents(paused bool) {
	for _, agent := range t.agents {
		if agent.node != nil && agent.node.Call != nil && agent.node.Subagent.State == running {
			t.markChanged(agent.node).Subagent.Paused = paused
		}
	}
}
