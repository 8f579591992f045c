package web

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// entry is one item of a task's timeline. One of its pointers is set.
type entry struct {
	Seq   int64
	At    time.Time
	Said  *event.UserMessage
	Reply *event.AssistantMessage
	Call  *toolCall
	Check *event.CheckFinished
	Note  *note
}

// note is a line from Handoff itself. Tone is its class in the style sheet.
type note struct{ Tone, Text string }

type toolCall struct {
	Name string
	// Subject is the command, the pattern or the path.
	Subject   string
	Arguments []argument
	Output    string
	// State is "running", "passed" or "failed".
	State string
}

type argument struct{ Name, Value string }

// Unfolded reports whether the call's output is worth seeing without a click.
func (c toolCall) Unfolded() bool { return c.Name == tool.Bash || c.State == "failed" }

// Headline is the subject on one line.
func (c toolCall) Headline() string { return untrusted.Line(c.Subject, 200) }

func newToolCall(start event.ToolStart) *toolCall {
	call := &toolCall{Name: start.ToolName, State: "running"}
	var raw map[string]json.RawMessage
	if json.Unmarshal(start.Arguments, &raw) != nil && len(start.Arguments) > 0 {
		raw = map[string]json.RawMessage{"arguments": start.Arguments}
	}
	values := map[string]string{}
	for name, encoded := range raw {
		var value string
		if json.Unmarshal(encoded, &value) != nil {
			value = string(encoded)
		}
		values[name] = untrusted.Clip(value, maxShownBytes)
	}
	// The order of reading, where the alphabet's would mislead.
	subjects := []string{"command", "pattern", "path"}
	for _, name := range slices.Concat(subjects, []string{"old_str"}, slices.Sorted(maps.Keys(values))) {
		value, given := values[name]
		delete(values, name)
		if given && call.Subject == "" && slices.Contains(subjects, name) {
			call.Subject = value
			given = call.Headline() != value
		}
		if given {
			call.Arguments = append(call.Arguments, argument{name, value})
		}
	}
	return call
}

// timeline folds a log into entries. A call and its result are one entry.
type timeline struct {
	// calls holds the turn's calls by ID. Some providers use an ID again in the next turn.
	calls map[string]*entry
	// early holds output that came before its call was stored.
	early map[string]string
}

// add returns the entry that the event makes or changes, or nil.
func (t *timeline) add(e event.Event) *entry {
	if t.calls == nil || e.Type == (event.TurnEnd{}).EventType() {
		t.calls, t.early = map[string]*entry{}, map[string]string{}
	}
	made := &entry{Seq: e.Seq, At: e.Timestamp}
	if said, ok := event.As[event.UserMessage](e); ok {
		made.Said = &said
	} else if reply, ok := event.As[event.AssistantMessage](e); ok && strings.TrimSpace(reply.Content) != "" {
		made.Reply = &reply
	} else if check, ok := event.As[event.CheckFinished](e); ok {
		made.Check = &check
	} else if start, ok := event.As[event.ToolStart](e); ok {
		made.Call, t.calls[start.ToolCallID] = newToolCall(start), made
		made.Call.Output = t.early[start.ToolCallID]
	} else if result, ok := event.As[event.ToolComplete](e); ok {
		return t.finishCall(result, made)
	} else if output, ok := event.As[event.ToolOutput](e); ok {
		return t.addOutput(output)
	} else if made.Note = noteOf(e); made.Note == nil {
		return nil
	}
	return made
}

// finishCall fills in the call's entry, or the blank one if the call never started.
func (t *timeline) finishCall(result event.ToolComplete, blank *entry) *entry {
	finished, started := t.calls[result.ToolCallID]
	if !started {
		finished, blank.Call = blank, &toolCall{Name: "tool"}
	}
	finished.Call.State, finished.Call.Output = "passed", ""
	if result.Error != nil {
		finished.Call.State, finished.Call.Output = "failed", result.Error.Message
	} else if result.Result != nil {
		finished.Call.Output = result.Result.Content
	}
	return finished
}

func (t *timeline) addOutput(output event.ToolOutput) *entry {
	running, started := t.calls[output.ToolCallID]
	if !started {
		t.early[output.ToolCallID] = untrusted.Clip(t.early[output.ToolCallID]+output.PartialOutput, maxShownBytes)
	}
	if !started || running.Call.State != "running" {
		return nil
	}
	running.Call.Output = untrusted.Clip(running.Call.Output+output.PartialOutput, maxShownBytes)
	return running
}

func noteOf(e event.Event) *note {
	if info, ok := event.As[event.SessionInfo](e); ok {
		return &note{"info-" + info.InfoType, info.Message}
	}
	if warning, ok := event.As[event.SessionWarning](e); ok {
		return &note{"warning", warning.Message}
	}
	if failure, ok := event.As[event.SessionError](e); ok {
		return &note{"error", failure.Message}
	}
	moved, ok := event.As[event.PhaseChanged](e)
	phase := task.Phase(moved.Phase)
	switch {
	case !ok || phase.Running() && moved.Reason == "":
		return nil // What follows shows that the work goes on.
	case moved.Reason == "" || strings.HasPrefix(moved.Reason, phaseLabel(phase)):
		return &note{moved.Phase, cmp.Or(moved.Reason, phaseLabel(phase))}
	}
	return &note{moved.Phase, phaseLabel(phase) + ": " + moved.Reason}
}
