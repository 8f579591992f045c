package agent

import (
	"maps"

	"github.com/handoff/handoff/internal/event"
)

// History is what a run needs of its log. It keeps no event, and nothing that a compaction has dropped. It serves one run.
type History struct {
	// conversations holds the main agent's, and those of the sub-agents of its unfinished turn.
	conversations map[string]*conversation
	refusals      refusals
	// lastTurn is the highest in the log, rewound or not.
	lastTurn int
	// rewindNotices are what the model has not yet heard of rewinds and undos.
	rewindNotices []string
}

// NewHistory returns an empty history of a log whose highest turn is given.
func NewHistory(lastTurn int) *History {
	return &History{conversations: map[string]*conversation{}, lastTurn: lastTurn}
}

// HistoryOf replays a whole log.
func HistoryOf(log []event.Event) *History {
	timeline := event.TimelineOf(log)
	h := NewHistory(timeline.LastTurn)
	for _, e := range timeline.Events {
		h.Add(e)
	}
	return h
}

// Add takes the next of the events that no rewind has taken back.
func (h *History) Add(e event.Event) {
	if h.conversations[e.AgentID] == nil {
		h.conversations[e.AgentID] = &conversation{}
	}
	h.conversations[e.AgentID].apply(e)
	h.refusals.follow(e)
	h.noteRewinds(e)

	ends := event.Is[event.TurnEnd](e)
	if ends && e.AgentID == "" {
		maps.DeleteFunc(h.conversations, func(id string, _ *conversation) bool { return id != "" })
	}
	if ends || event.Is[event.TurnPaused](e) {
		for _, c := range h.conversations {
			c.markSaved()
		}
	}
}
