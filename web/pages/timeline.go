package pages

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/untrusted"
)

// entry is one item of a task's timeline. Only one of its content fields is set, except that a Question or a Subagent
// comes with the Call that caused it.
type entry struct {
	TaskID string
	Seq    int64
	At     time.Time
	// Parent is the call that started the sub-agent whose entry this is, or nil for the main agent's.
	Parent *entry
	// Turn is the number of the main agent's turn, or 0 between turns. IsRewound means that a rewind has removed the
	// entry from the agent's conversation.
	Turn      int
	IsRewound bool
	// OnlyReplaces keeps a live update from adding the entry to a page that does not show it.
	OnlyReplaces bool

	StartsTurn bool
	Said       *event.UserMessage
	Reply      *event.AssistantMessage
	Check      *event.CheckFinished
	Servers    *serverStep
	Setup      *setupStep
	Aside      *aside
	Note       *note
	Call       *toolCall
	Question   *questionAndAnswer
	Subagent   *subagent
}

// questionAndAnswer is a question to a person, and their answer once there is one.
type questionAndAnswer struct {
	event.InputRequested
	Answer     *event.InputCompleted
	AnsweredAt time.Time
}

// Speaker names the agent whose entry this is.
func (e *entry) Speaker() string {
	if e.Parent == nil {
		return "Agent"
	}
	return e.Parent.Subagent.Name
}

// timeline folds a log's events into entries. A tool call, its approval, its output and its result are one entry. No
// entry spans the end of a turn of the main agent, so folding can start at any such end.
type timeline struct {
	taskID  string
	agents  map[string]*agentTurn
	changed map[*entry]bool
	turn    int
	// settingUp is the setup step that is under way.
	settingUp *entry
}

// agentTurn holds the calls of one agent's current turn. Call IDs are unique only within that turn.
type agentTurn struct {
	// node is the entry of the call that started this sub-agent. It is nil for the main agent.
	node  *entry
	calls map[string]*entry
	// early holds output that arrived before its call was stored, by call ID.
	early map[string]string
}

func newTimeline(taskID string) *timeline {
	return &timeline{taskID: taskID, agents: map[string]*agentTurn{}}
}

func endsMainTurn(e event.Event) bool {
	return e.AgentID == "" && e.Type == event.TurnEnd{}.EventType()
}

// fold returns the entries that the events make or change, oldest first.
func (t *timeline) fold(events []event.Event) []*entry {
	t.changed = map[*entry]bool{}
	for _, e := range events {
		t.followTurns(e)
		t.followMessages(e)
		t.followSetup(e)
		t.followCalls(e)
		t.followSubagents(e)
		if endsMainTurn(e) {
			clear(t.agents)
			t.turn = 0
		}
	}
	return slices.SortedFunc(maps.Keys(t.changed), func(a, b *entry) int { return cmp.Compare(a.Seq, b.Seq) })
}

func (t *timeline) agent(id string) *agentTurn {
	if t.agents[id] == nil {
		t.agents[id] = &agentTurn{calls: map[string]*entry{}, early: map[string]string{}}
	}
	return t.agents[id]
}

func (t *timeline) markChanged(changed *entry) *entry {
	t.changed[changed] = true
	return changed
}

func (t *timeline) newEntry(e event.Event) *entry {
	return t.markChanged(&entry{
		TaskID: t.taskID, Seq: e.Seq, At: e.Timestamp, Turn: t.turn, Parent: t.agent(e.AgentID).node,
	})
}

// call returns the entry of a call by the event's agent and marks it as changed. It creates the entry if there is none.
func (t *timeline) call(e event.Event, id string) *entry {
	calls := t.agent(e.AgentID).calls
	if calls[id] == nil {
		calls[id] = t.newEntry(e)
		calls[id].Call = &toolCall{Name: "tool", State: running}
	}
	return t.markChanged(calls[id])
}

func (t *timeline) followMessages(e event.Event) {
	if a := asideOf(e); a != nil {
		t.newEntry(e).Aside = a
		return
	}
	if n := noteOf(e); n != nil {
		t.newEntry(e).Note = n
	}
	event.On(e, func(p event.UserMessage) { t.newEntry(e).Said = &p })
	event.On(e, func(p event.MCPServersLoaded) { t.newEntry(e).Servers = &serverStep{p} })
	event.On(e, func(p event.CheckFinished) { t.newEntry(e).Check = &p })
	event.On(e, func(p event.AssistantMessage) {
		if strings.TrimSpace(p.Content) != "" {
			t.newEntry(e).Reply = &p
		}
	})
	event.On(e, func(p event.SubagentSelected) {
		if resumesTurn := len(t.agent("").calls) > 0; !resumesTurn {
			t.newEntry(e).Note = selectionNote(p)
		}
	})
}

func (t *timeline) followCalls(e event.Event) {
	agent := t.agent(e.AgentID)
	event.On(e, func(p event.ToolStart) {
		delete(agent.calls, p.ToolCallID)
		call := t.call(e, p.ToolCallID).Call
		call.Name = p.ToolName
		call.Output = agent.early[p.ToolCallID]
		call.setArguments(p.Arguments)
	})
	event.On(e, func(p event.ToolOutput) {
		switch item := agent.calls[p.ToolCallID]; {
		case item == nil:
			agent.early[p.ToolCallID] = untrusted.Clip(agent.early[p.ToolCallID]+p.PartialOutput, maxShownBytes)
		case item.Call.State == running:
			t.markChanged(item).Call.Output = untrusted.Clip(item.Call.Output+p.PartialOutput, maxShownBytes)
		}
	})
	event.On(e, func(p event.PermissionRequested) {
		t.call(e, p.PermissionRequest.ToolCallID).Call.awaitApproval(p.PermissionRequest)
	})
	event.On(e, func(p event.PermissionCompleted) { t.call(e, p.ToolCallID).Call.decide(p) })
	event.On(e,
		func(p event.InputRequested) { t.call(e, p.ToolCallID).Question = &questionAndAnswer{InputRequested: p} })
	event.On(e, func(p event.InputCompleted) {
		if asked := t.call(e, p.ToolCallID).Question; asked != nil {
			asked.Answer = &p
			asked.AnsweredAt = e.Timestamp
		}
	})
	event.On(e, func(p event.ToolComplete) { t.call(e, p.ToolCallID).Call.finish(p) })
	event.On(e, func(event.TurnEnd) {
		clear(agent.calls)
		clear(agent.early)
	})
}
