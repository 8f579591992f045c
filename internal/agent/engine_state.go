package agent

import (
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/untrusted"
)

// engineState is what the log says of a conversation that an engine keeps.
type engineState struct {
	// transcript has every part of the engine's current session.
	transcript event.Transcript
	// known is how many of the conversation's messages the transcript holds.
	known int
	// openCalls are the calls of the latest turn that have no result.
	openCalls []string
	// turnCalls are all calls of the latest turn.
	turnCalls []engineCall
	// paused means that the latest turn's files were saved, although the transcript lacks that turn.
	paused bool
	// unwritten are the calls of finished turns that the engine had yet to write to the transcript.
	unwritten []engineCall
}

// engineCall is a call of one of an engine's tools. result is nil until the call finishes.
type engineCall struct {
	event.ToolStart
	result *event.ToolComplete
}

// apply takes the next event. messages is the conversation's length so far.
func (s *engineState) apply(e event.Event, messages int) {
	event.On(e, func(call event.ToolStart) {
		s.openCalls = append(s.openCalls, call.ToolCallID)
		s.turnCalls = append(s.turnCalls, engineCall{ToolStart: call})
	})
	event.On(e, func(event.TurnPaused) { s.paused = true })
	event.On(e, func(result event.ToolComplete) {
		s.openCalls = slices.DeleteFunc(s.openCalls, func(id string) bool { return id == result.ToolCallID })
		for i, call := range s.turnCalls {
			if call.ToolCallID == result.ToolCallID {
				s.turnCalls[i].result = &result
			}
		}
	})
	event.On(e, func(end event.TurnEnd) {
		calls := s.turnCalls
		s.openCalls = nil
		s.turnCalls = nil
		s.paused = false
		if end.Transcript == nil {
			return
		}
		if end.Transcript.Behind {
			s.unwritten = append(s.unwritten, calls...)
		} else {
			s.unwritten = nil
		}
		earlier := s.transcript
		s.transcript = *end.Transcript
		if earlier.Session == end.Transcript.Session {
			s.transcript.Parts = append(earlier.Parts, end.Transcript.Parts...)
		}
		s.known = messages
	})
}

const (
	// maxRecalledBytes bounds a call's arguments, and its result, in a notice that recalls it.
	maxRecalledBytes = 2000
	maxRecalledCalls = 50
)

// pausedTurn tells an engine what a paused turn has done, so that it does not do that twice. It is "" if there is none.
func (s *engineState) pausedTurn() string {
	if !s.paused {
		return ""
	}
	return recallCalls("You were interrupted after these calls, which your conversation lacks.", s.turnCalls)
}

// unwrittenTurns does the same for the finished turns that the transcript lacks.
func (s *engineState) unwrittenTurns() string {
	return recallCalls("You have made these calls, although your conversation may lack them.", s.unwritten)
}

func recallCalls(opening string, calls []engineCall) string {
	if len(calls) == 0 {
		return ""
	}
	quote := func(text string) string { return untrusted.Fence(untrusted.Clip(text, maxRecalledBytes)) }
	var text strings.Builder
	text.WriteString(opening + " The files have their changes, so carry on from there.")
	for _, call := range calls[max(0, len(calls)-maxRecalledCalls):] {
		fmt.Fprintf(&text, "\n\n%s:\n%s\n", call.ToolName, quote(string(call.Arguments)))
		switch result := call.result; {
		case result == nil:
			text.WriteString("It was cut short, so see what it has done.")
		case result.Error != nil:
			text.WriteString("It failed:\n" + quote(result.Error.Message))
		case result.Result != nil:
			text.WriteString("Its result:\n" + quote(result.Result.Content))
		}
	}
	return text.String()
}
