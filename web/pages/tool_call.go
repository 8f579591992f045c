package pages

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/untrusted"
)

// The states of a call and of a sub-agent, which are also classes in the style sheet.
const running, passed, failed = "running", "passed", "failed"

// subjects are the arguments that can serve as a call's headline, best first.
var subjects = []string{"command", "pattern", "path", "url", "skill", "description", "agent_type"}

type toolCall struct {
	Name string
	// Headline is the call's subject on one line.
	Headline  string
	Arguments []argument
	Output    string
	State     string
	Images    []event.Attachment
	// Permission says why the call needed approval, and who approved or denied it.
	Permission []note
	denied     bool
}

type argument struct{ Name, Value string }

// argumentsOf returns a call's arguments whole, with its subject first.
func argumentsOf(encoded json.RawMessage) (arguments []argument) {
	var values map[string]json.RawMessage
	if json.Unmarshal(encoded, &values) != nil && len(encoded) > 0 {
		values = map[string]json.RawMessage{"arguments": encoded}
	}
	// Subjects come first, then old_str so that it precedes new_str, then the others by name.
	for _, name := range slices.Concat(subjects, []string{"old_str"}, slices.Sorted(maps.Keys(values))) {
		if value, given := values[name]; given {
			delete(values, name)
			text := string(value)
			_ = json.Unmarshal(value, &text) // A value that is not a string is shown as JSON.
			arguments = append(arguments, argument{name, text})
		}
	}
	return arguments
}

// Unfolded reports whether the call's output is worth seeing without a click.
func (c *toolCall) Unfolded() bool { return c.Name == tool.Bash || c.State == failed && !c.denied }

func (c *toolCall) setArguments(encoded json.RawMessage) {
	c.Headline = ""
	c.Arguments = nil
	if c.Name == tool.ApplyPatch {
		c.Headline = untrusted.Line(strings.Join(tool.Paths(c.Name, encoded), ", "), 200)
	}
	for i, a := range argumentsOf(encoded) {
		if i == 0 && slices.Contains(subjects, a.Name) {
			c.Headline = untrusted.Line(a.Value, 200)
			if c.Headline == a.Value {
				continue
			}
		}
		c.Arguments = append(c.Arguments, argument{a.Name, untrusted.Clip(a.Value, maxShownBytes)})
	}
}

func (c *toolCall) awaitApproval(request event.PermissionRequest) {
	c.setArguments(request.Arguments) // A hook may have changed them.
	c.Permission = append(c.Permission, note{"warning", "Asked for approval. " + request.Reason})
}

func (c *toolCall) decide(decision event.PermissionCompleted) {
	verdict := note{"passed", "Approved"}
	c.denied = decision.Result.Kind != event.Approved
	if c.denied {
		verdict = note{"error", "Denied"}
	}
	if decision.By == "" && decision.Reason != "" {
		verdict.Text = decision.Reason // The reason names the rule or the hook.
	} else if decision.By != "" {
		verdict.Text += " by " + decision.By + ". " + decision.Reason
	}
	c.Permission = append(c.Permission, verdict)
}

func (c *toolCall) finish(result event.ToolComplete) {
	c.State = passed
	c.Output = ""
	c.Images = result.Attachments
	switch {
	case c.denied:
		c.State = failed // The result only repeats the reason.
	case result.Error != nil:
		c.State = failed
		c.Output = result.Error.Message
	case result.Result != nil:
		c.Output = result.Result.Content
	}
}
