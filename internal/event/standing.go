package event

import (
	"cmp"
	"slices"
)

// Standing tells which of a stored log's events no rewind has taken back, so that the log can be read a page at a time.
type Standing struct {
	// LastTurn is the main agent's highest turn, rewound or not.
	LastTurn int
	marks    []Event
	// Both hold the Seq of marks: those that stand, and those whose following events do.
	stands, followers map[int64]bool
}

// StandingOf takes the main agent's events of the TimelineTypes, in order.
func StandingOf(marks []Event) *Standing {
	outline := make([]Event, 0, 2*len(marks))
	for _, mark := range marks {
		// An event of no type stands for all those up to the next mark, which share one fate.
		outline = append(outline, mark, Event{Seq: mark.Seq})
	}
	timeline := TimelineOf(outline)
	s := &Standing{LastTurn: timeline.LastTurn, marks: marks, stands: map[int64]bool{}, followers: map[int64]bool{}}
	for _, e := range timeline.Events {
		if e.Type == "" {
			s.followers[e.Seq] = true
		} else {
			s.stands[e.Seq] = true
		}
	}
	return s
}

// Has reports whether the event with that sequence number stands.
func (s *Standing) Has(seq int64) bool {
	next, isMark := slices.BinarySearchFunc(s.marks, seq,
		func(mark Event, seq int64) int { return cmp.Compare(mark.Seq, seq) })
	if isMark {
		return s.stands[seq]
	}
	return next == 0 || s.followers[s.marks[next-1].Seq]
}
