package event

import "slices"

// TimelineTypes are the only types of event that a Timeline needs: turn starts, rewinds and undos.
var TimelineTypes = []string{TurnStart{}.EventType(), Rewound{}.EventType(), RewindUndone{}.EventType()}

// Timeline decides which events of a log still count after its rewinds and undos. A rewind deletes nothing from the
// log. It removes a range of sequence numbers from the timeline, and an undo puts that range back.
type Timeline struct {
	// Events are the events given to TimelineOf that still count.
	Events []Event
	// LastTurn is the main agent's highest turn number, including rewound turns.
	LastTurn int

	// turnStarts maps each of the main agent's turns to the sequence numbers of its TurnStart events.
	turnStarts map[int][]int64
	// removed has one range for each rewind.
	removed []seqRange
	// undoable holds the rewinds since the last turn began that have not been undone, oldest first.
	undoable []undoableRewind
}

// seqRange is the sequence numbers from first to last, inclusive. It is empty if last is less than first.
type seqRange struct{ first, last int64 }

// undoableRewind is a Rewound event and the index of its range in Timeline.removed.
type undoableRewind struct {
	event Event
	index int
}

// TimelineOf builds the timeline of stored events, given in order. It needs only the main agent's events of the
// TimelineTypes, so a caller can build it first and then filter a long log with Includes, a page at a time.
func TimelineOf(log []Event) *Timeline {
	t := &Timeline{turnStarts: map[int][]int64{}}
	for _, e := range log {
		On(e, func(p TurnStart) { t.startTurn(e, p.Number()) })
		On(e, func(p Rewound) { t.rewind(e, p.BeforeTurn) })
		On(e, func(RewindUndone) { t.undo() })
	}
	t.Events = slices.DeleteFunc(slices.Clone(log), func(e Event) bool { return !t.Includes(e.Seq) })
	return t
}

// Includes reports whether the event with the given sequence number still counts.
func (t *Timeline) Includes(seq int64) bool {
	return !slices.ContainsFunc(t.removed, func(r seqRange) bool { return r.first <= seq && seq <= r.last })
}

// HasTurn reports whether a turn began and has not been rewound. Only such a turn can be the target of a rewind.
func (t *Timeline) HasTurn(turn int) bool {
	_, ok := t.startOf(turn)
	return ok
}

// IsRewound reports whether a rewind took a turn out of the conversation.
func (t *Timeline) IsRewound(turn int) bool {
	return turn >= 1 && turn <= t.LastTurn && !t.HasTurn(turn)
}

// Undoable returns the newest rewind that has not been undone. There is none once another turn has begun.
func (t *Timeline) Undoable() (Event, bool) {
	if len(t.undoable) == 0 {
		return Event{}, false
	}
	return t.undoable[len(t.undoable)-1].event, true
}

// startOf returns the sequence number at which a turn began, unless the turn has been rewound.
func (t *Timeline) startOf(turn int) (seq int64, ok bool) {
	starts := t.turnStarts[turn]
	if i := slices.IndexFunc(starts, t.Includes); i >= 0 {
		return starts[i], true
	}
	return 0, false
}

func (t *Timeline) startTurn(e Event, turn int) {
	if e.AgentID != "" || turn < 1 {
		return
	}
	t.turnStarts[turn] = append(t.turnStarts[turn], e.Seq)
	t.LastTurn = max(t.LastTurn, turn)
	t.undoable = nil
}

// rewind removes everything from the start of a turn up to the Rewound event e, which itself counts.
func (t *Timeline) rewind(e Event, beforeTurn int) {
	first, ok := t.startOf(beforeTurn)
	if !ok {
		first = e.Seq // There is no such turn, so the range is empty.
	}
	t.undoable = append(t.undoable, undoableRewind{event: e, index: len(t.removed)})
	t.removed = append(t.removed, seqRange{first: first, last: e.Seq - 1})
}

// undo puts back the newest rewind's range, and removes its Rewound event instead. Events that came after the rewind,
// such as a person's message, still count.
func (t *Timeline) undo() {
	if len(t.undoable) == 0 {
		return
	}
	newest := t.undoable[len(t.undoable)-1]
	t.undoable = t.undoable[:len(t.undoable)-1]
	t.removed[newest.index] = seqRange{first: newest.event.Seq, last: newest.event.Seq}
}
