package agent

import (
	"slices"
	"strconv"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

const codeInterrupted = "interrupted"

// The results that the model is given for an interrupted call.
const (
	resultAborted = "Interrupted: this call may have run in part, in full or not at all."
	resultUnknown = resultAborted + " Check before you make it again."
	resultUndone  = "Interrupted: the work tree was restored to how it was before this call, so any file changes " +
		"by it were undone. Make the call again if you still need it."
	resultPartial = "Interrupted: this call did not finish, and may have had part of its effect. " +
		"What it had changed was not undone, so check before you make it again."
	resultNotRun = "Interrupted before this call began, so it was not run. Make it again if you still need it."
)

// interruptLostCalls prepares to resume a turn that an earlier run left open.
//
// A turn can resume from a checkpoint taken during it, for a question, by a sub-agent or when the run was cancelled.
// A call that may have had an effect must not run twice. That call and all later ones get an "interrupted" result, and
// the model decides whether to make them again. Calls that are safe to resume stay open.
func (r *run) interruptLostCalls() {
	lost := !r.conv.checkpointed
	// afterPartial means that a checkpoint was taken during an earlier call, so the log has every call that began.
	afterPartial := false
	for _, call := range r.conv.calls() {
		state := r.conv.progress[call.ID]
		if state.saved || state.done && !r.cfg.UndoesTurns {
			continue
		}
		resumable := !state.started || state.asking != "" || !r.writes(call) || call.Name == taskTool
		lost = lost || !resumable
		if !lost {
			continue
		}

		result := resultUnknown
		isMCP := r.tools.byName[call.Name].server != nil
		switch {
		case state.partlySaved:
			result = resultPartial
			afterPartial = true
		case afterPartial && !state.started:
			result = resultNotRun
		case r.cfg.UndoesTurns && !isMCP: // Restoring the files does not undo what an MCP server did elsewhere.
			result = resultUndone
		}
		r.recordEvents(r.team.history.interruptCall(r.id, r.conv.turn, call, result)...)
	}
}

// pauseCancelledTurn takes a checkpoint of a turn whose calls were cut short. Without it, the next run would undo the
// calls that have finished.
func (r *run) pauseCancelledTurn() {
	inCalls := r.conv.stage == replied && len(r.conv.progress) > 0 && r.team.ranCall.Load()
	if inCalls && r.cfg.UndoesTurns && !r.cfg.Planning { // A planner's changes are always undone.
		r.checkpoint(event.TurnPaused{TurnID: strconv.Itoa(r.conv.turn)})
	}
}

// CloseOpenTurns returns the events that end whatever a log has left open: calls, sub-agents and turns. Run would
// resume that work, so a caller that wants it abandoned appends these events to the log first.
func CloseOpenTurns(log []event.Event) []event.Event {
	return HistoryOf(log).closeOpenTurn("")
}

// closeOpenTurn returns the events that end one agent's open turn, in the reverse of the order in which things began.
func (h *History) closeOpenTurn(agentID string) (events []event.Event) {
	conv := h.conversations[agentID]
	if conv == nil || conv.ended || conv.stage == finished {
		return nil
	}
	if conv.stage == replied {
		for _, call := range slices.Backward(conv.calls()) {
			if !conv.progress[call.ID].done {
				events = append(events, h.closeOpenTurn(subagentID(agentID, conv.turn, call))...)
				events = append(events, h.interruptCall(agentID, conv.turn, call, resultAborted)...)
			}
		}
	}
	return append(events, eventOf(agentID, event.TurnEnd{TurnID: strconv.Itoa(conv.turn)}))
}

// interruptCall returns the events that end an interrupted call: the failure of its sub-agent, if it left one running,
// and then the call's result.
func (h *History) interruptCall(agentID string, turn int, call model.ToolCall, result string) (events []event.Event) {
	subID := subagentID(agentID, turn, call)
	if sub := h.conversations[subID]; sub != nil && sub.subagent != nil && !sub.ended {
		summary := sub.subagentSummary(*sub.subagent, 0)
		failed := event.SubagentFailed{SubagentCompleted: summary, Error: "It was interrupted."}
		events = append(events, eventOf(subID, failed))
	}
	failure := &event.ToolError{Message: result, Code: codeInterrupted}
	return append(events, eventOf(agentID, event.ToolComplete{ToolCallID: call.ID, Error: failure}))
}
