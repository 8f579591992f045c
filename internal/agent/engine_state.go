package agent

import (
	"slices"

	"github.com/handoff/handoff/internal/event"
)

// engineState is what the log says of a conversation that an engine keeps.
type engineState struct {
	// transcript has every part of the engine's current session.
	transcript event.Transcript
	// known is how many of the conversation's messages the transcript holds.
	known int
	// openCalls are the calls of the latest turn that have no result.
	openCalls []string
}

// apply takes the next event. messages is the conversation's length so far.
func (s *engineState) apply(e event.Event, messages int) {
	event.On(e, func(call event.ToolStart) { s.openCalls = append(s.openCalls, call.ToolCallID) })
	event.On(e, func(result event.ToolComplete) {
		s.openCalls = slices.DeleteFunc(s.openCalls, func(id string) bool { return id == result.ToolCallID })
	})
	event.On(e, func(end event.TurnEnd) {
		s.openCalls = nil
		if end.Transcript == nil {
			return
		}
		earlier := s.transcript
		s.transcript = *end.Transcript
		if earlier.Session == end.Transcript.Session {
			s.transcript.Parts = append(earlier.Parts, end.Transcript.Parts...)
		}
		s.known = messages
	})
}
