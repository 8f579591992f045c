package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxOpenCalls      = 1000
	maxArgumentsBytes = 256 << 10
)

// toolNames gives the protocol's kinds of call the names of the built-in tools that do the same.
var toolNames = map[string]string{
	"execute": tool.Bash, "read": "view", "edit": "edit", "search": "grep", "fetch": tool.WebFetch,
}

// timeline is the part of agent.Harness that records what an engine does.
type timeline interface {
	Say(text string)
	Think(text string)
	StartCall(id, name string, arguments json.RawMessage)
	FinishCall(id string, result tool.Result)
}

// updates turns what an engine reports into the task's timeline. Its notifications arrive one at a time.
type updates struct {
	harness timeline
	// calls holds what is known of each unfinished call, which the engine reports piece by piece.
	calls map[string]*reportedCall
}

type reportedCall struct {
	Title, Kind, Status string
	RawInput, RawOutput json.RawMessage
	Content             []callContent
	Meta                struct {
		Output struct{ Data string } `json:"terminal_output_delta"`
	} `json:"_meta"`

	output string
}

// callContent is a piece of a call's result, or a change to a file.
type callContent struct {
	Type, Path       string
	OldText, NewText string
	Content          contentBlock
}

func (u *updates) handle(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	switch method {
	case "session/update":
		var notice struct{ Update json.RawMessage }
		_ = json.Unmarshal(params, &notice) // An update that cannot be read is only missing from the timeline.
		u.apply(notice.Update)
		return nil, nil
	case "session/request_permission":
		return allow(params), nil
	}
	return nil, acp.NewMethodNotFound(method)
}

// allow grants a call. The sandbox is the boundary, and a repository with rules on calls gets no engine.
func allow(params json.RawMessage) object {
	var request struct {
		Options []struct{ OptionID, Kind string }
	}
	_ = json.Unmarshal(params, &request)
	for _, wanted := range []string{"allow_once", "allow_always"} {
		for _, option := range request.Options {
			if option.Kind == wanted {
				return object{"outcome": object{"outcome": "selected", "optionId": option.OptionID}}
			}
		}
	}
	return object{"outcome": object{"outcome": "cancelled"}}
}

func (u *updates) apply(encoded json.RawMessage) {
	var update struct {
		SessionUpdate, ToolCallID string
		Content                   struct{ Text string }
	}
	_ = json.Unmarshal(encoded, &update) // A call's content is a list, which is read below.
	switch update.SessionUpdate {
	case "agent_message_chunk":
		u.harness.Say(update.Content.Text)
	case "agent_thought_chunk":
		u.harness.Think(update.Content.Text)
	case "tool_call", "tool_call_update":
		u.applyToCall(untrusted.Line(update.ToolCallID, 200), encoded)
	}
}

func (u *updates) applyToCall(id string, encoded json.RawMessage) {
	if u.calls == nil || len(u.calls) > maxOpenCalls {
		u.calls = map[string]*reportedCall{}
	}
	c := cmp.Or(u.calls[id], &reportedCall{})
	u.calls[id] = c
	c.Meta.Output.Data = ""
	_ = json.Unmarshal(encoded, c) // Each update replaces only the fields that it has.
	if len(c.output) < tool.MaxResultBytes {
		c.output += c.Meta.Output.Data
	}
	isOver := c.Status == "completed" || c.Status == "failed"
	if c.Title == "" || !isOver && c.Status != "in_progress" && len(c.RawInput) <= len("{}") {
		return
	}
	u.harness.StartCall(id, cmp.Or(toolNames[c.Kind], untrusted.Line(c.Title, 80), "tool"), c.arguments())
	if isOver {
		delete(u.calls, id)
		u.harness.FinishCall(id, tool.Result{Content: c.result(), Failed: c.Status == "failed"})
	}
}

// arguments returns the call's input, with its title and any edit under the names that the task's page knows.
func (c *reportedCall) arguments() json.RawMessage {
	var input map[string]any
	_ = json.Unmarshal(c.RawInput, &input)
	shown := object{"description": c.Title}
	for _, content := range c.Content {
		if content.Type == "diff" && len(input) == 0 {
			shown = object{"path": content.Path, "old_str": content.OldText, "new_str": content.NewText}
		}
	}
	maps.Copy(shown, input)
	if shown["command"] == c.Title {
		delete(shown, "description")
	}
	encoded, err := json.Marshal(shown)
	if err != nil || len(encoded) > maxArgumentsBytes {
		encoded, _ = json.Marshal(object{"description": untrusted.Line(c.Title, 200)})
	}
	return encoded
}

func (c *reportedCall) result() string {
	var texts []string
	for _, content := range c.Content {
		if content.Content.Text != "" {
			texts = append(texts, content.Content.Text)
		}
	}
	var plain string
	if json.Unmarshal(c.RawOutput, &plain) == nil && plain != "" {
		return plain
	}
	return cmp.Or(c.output, strings.Join(texts, "\n"), string(c.RawOutput))
}
