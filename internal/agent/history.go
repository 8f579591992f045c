package agent

import (
	"fmt"
	"maps"
	"slices"

	"github.com/handoff/handoff/internal/event"
)

// History is the state that a run needs from its log. It holds no events, and no messages that a compaction dropped. A
// run consumes its History, so each run needs a new one.
type History struct {
	// conversations maps agent IDs to conversations. It has the main agent, under "", and the sub-agents of
	// the main agent's unfinished turn.
	conversations map[string]*conversation
	refusals      refusals
	// lastTurn is the main agent's highest turn number, including rewound turns.
	lastTurn int
	// rewindNotices tell the model about the rewinds and undos since its last reply.
	rewindNotices []string
}

// Replay builds a History from the events that eachEvent visits, in order. The timeline says which events a rewind has
// removed. Compactions take effect as they are reached, which frees the messages that they replace.
func Replay(timeline *event.Timeline, eachEvent func(visit func(event.Event)) error) (*History, error) {
	h := &History{conversations: map[string]*conversation{}, lastTurn: timeline.LastTurn}
	err := eachEvent(func(e event.Event) {
		if timeline.Includes(e.Seq) && !e.FromSecondOpinion() {
			h.add(e)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("replaying the log: %w", err)
	}
	return h, nil
}

// HistoryOf is Replay for a whole log that is in memory. The events need no sequence numbers.
func HistoryOf(log []event.Event) *History {
	log = slices.Clone(log)
	for i := range log {
		log[i].Seq = int64(i + 1)
	}
	history, _ := Replay(event.TimelineOf(log), func(visit func(event.Event)) error {
		for _, e := range log {
			visit(e)
		}
		return nil
	})
	return history
}

// add applies the next event to the conversation of the agent that it belongs to.
func (h *History) add(e event.Event) {
	if h.conversations[e.AgentID] == nil {
		h.conversations[e.AgentID] = &conversation{}
	}
	h.conversations[e.AgentID].apply(e)
	h.refusals.follow(e)
	h.noteRewinds(e)
	if warning, _ := event.As[event.SessionWarning](e); warning.WarningType == event.WarningWorkerLost {
		for _, c := range h.conversations {
			c.lostCall = c.stage == awaitingReply && !c.ended && len(c.engine.turnCalls) == 0
		}
	}

	endsTurn := event.Is[event.TurnEnd](e)
	if endsTurn && e.AgentID == "" {
		// The sub-agents of a finished turn are never resumed.
		maps.DeleteFunc(h.conversations, func(id string, _ *conversation) bool { return id != "" })
	}
	if endsTurn || event.Is[event.TurnPaused](e) { // Both are stored with a checkpoint.
		for _, c := range h.conversations {
			c.markSaved()
		}
	}
}
