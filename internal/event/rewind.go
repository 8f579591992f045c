package event

import "slices"

// Rewound takes the conversation back to just before a turn of the main agent. The log keeps everything.
type Rewound struct {
	BeforeTurn int `json:"beforeTurn"`
	// Files is false if only the conversation went back.
	Files    bool          `json:"files"`
	Restored []string      `json:"restored,omitempty"`
	Skipped  []SkippedFile `json:"skipped,omitempty"`
	By       string        `json:"by,omitempty"`
	// Commit holds the restored files, on a server.
	Commit string `json:"commit,omitempty"`
}

// RewindUndone takes back the rewind that Timeline.Undoable names. The fields tell what the undo did.
type RewindUndone Rewound

// SkippedFile is one that was left as it is. Its reasons are those of package rewind.
type SkippedFile struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func (Rewound) EventType() string      { return "session.rewound" }
func (RewindUndone) EventType() string { return "session.rewind_undone" }

// Timeline is a log with its rewinds and undos obeyed.
type Timeline struct {
	// Events are those that stand, among them each rewind and undo that no later one took back.
	Events []Event
	// LastTurn is the main agent's highest turn, rewound or not.
	LastTurn int

	// starts holds the place in Events of each turn that stands.
	starts map[int]int
	// undoable holds the rewinds since the last turn began.
	undoable []cut
}

// cut is a rewind, with the events that it took from place on.
type cut struct {
	rewind  Event
	place   int
	removed []Event
}

// TimelineTypes are the only types of event that a Timeline needs to know its turns and rewinds.
var TimelineTypes = []string{TurnStart{}.EventType(), Rewound{}.EventType(), RewindUndone{}.EventType()}

// TimelineOf replays a log.
func TimelineOf(log []Event) *Timeline {
	t := &Timeline{Events: make([]Event, 0, len(log)), starts: map[int]int{}}
	for _, e := range log {
		On(e, func(p Rewound) { t.rewind(e, p.BeforeTurn) })
		On(e, func(RewindUndone) { t.undo() })
		if turn := turnStarted(e); turn > 0 {
			t.LastTurn = max(t.LastTurn, turn)
			t.undoable = nil
		}
		t.add(e)
	}
	return t
}

// Stands reports whether a turn began and is not rewound. Only then can a rewind go to before it.
func (t *Timeline) Stands(turn int) bool {
	_, ok := t.starts[turn]
	return ok
}

// IsRewound reports whether a rewind took a turn out of the conversation.
func (t *Timeline) IsRewound(turn int) bool {
	return turn >= 1 && turn <= t.LastTurn && !t.Stands(turn)
}

// Undoable returns the event of the newest rewind that is not undone, unless a turn has begun since.
func (t *Timeline) Undoable() (Event, bool) {
	if len(t.undoable) == 0 {
		return Event{}, false
	}
	return t.undoable[len(t.undoable)-1].rewind, true
}

func (t *Timeline) add(events ...Event) {
	for _, e := range events {
		if turn := turnStarted(e); turn > 0 && !t.Stands(turn) {
			t.starts[turn] = len(t.Events)
		}
		t.Events = append(t.Events, e)
	}
}

func (t *Timeline) rewind(e Event, before int) {
	place, ok := t.starts[before]
	if !ok {
		place = len(t.Events)
	}
	for turn, start := range t.starts {
		if start >= place {
			delete(t.starts, turn)
		}
	}
	t.undoable = append(t.undoable, cut{e, place, slices.Clone(t.Events[place:])})
	t.Events = t.Events[:place]
}

// undo keeps what came after the rewind, such as a person's message.
func (t *Timeline) undo() {
	if len(t.undoable) == 0 {
		return
	}
	last := t.undoable[len(t.undoable)-1]
	since := slices.Clone(t.Events[last.place+1:])
	t.Events = t.Events[:last.place]
	t.undoable = t.undoable[:len(t.undoable)-1]
	t.add(append(last.removed, since...)...)
}

// turnStarted returns the number of the main agent's turn that an event begins, or 0.
func turnStarted(e Event) (turn int) {
	if e.AgentID == "" {
		On(e, func(p TurnStart) { turn = p.Number() })
	}
	return turn
}
