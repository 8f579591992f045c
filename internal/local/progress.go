package local

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/untrusted"
)

// Warnings returns the warnings in an event: problems that did not end the work.
func Warnings(e event.Event) (warnings []string) {
	event.On(e, func(warning event.SessionWarning) { warnings = append(warnings, warning.Message) })
	event.On(e, func(report event.MCPServersLoaded) {
		for _, server := range report.Servers {
			if server.Error != "" {
				warnings = append(warnings, "The MCP server "+server.Name+" ("+server.Status+"): "+server.Error)
			}
		}
	})
	return warnings
}

// Progress returns the progress text to print for an event, or "". A sub-agent's text is indented.
func Progress(e event.Event) string {
	line := progressLine(e)
	if line == "" {
		return ""
	}
	indent := strings.Repeat("  ", depthOf(e))
	return indent + strings.ReplaceAll(line, "\n", "\n"+indent)
}

func depthOf(e event.Event) int {
	if e.AgentID == "" {
		return 0
	}
	return strings.Count(e.AgentID, "/") + 1
}

func progressLine(e event.Event) (line string) {
	event.On(e, func(reply event.AssistantMessage) {
		if len(reply.ToolRequests) > 0 {
			line = strings.TrimSpace(reply.Content)
		}
	})
	event.On(e, func(call event.ToolStart) {
		line = strings.TrimSpace("● " + call.ToolName + " " + untrusted.Line(subjectOf(call.Arguments), 160))
	})
	event.On(e, func(result event.ToolComplete) {
		if result.Error != nil {
			lines := strings.Split(strings.TrimSpace(result.Error.Message), "\n")
			line = "  ✗ " + untrusted.Line(lines[len(lines)-1], 300)
		}
	})
	event.On(e, func(step event.SetupStepStarted) { line = "● setup " + untrusted.Line(step.Name, 160) })
	event.On(e, func(step event.SetupStepFinished) {
		if step.Outcome == "failure" {
			line = step.Output
		}
	})
	event.On(e, func(sub event.SubagentStarted) { line = "Sub-agent " + sub.AgentDisplayName })
	event.On(e, func(event.CompactionStart) { line = "Shortening the conversation to fit the model." })
	event.On(e, func(message event.UserMessage) {
		if message.Cause == event.CauseStopHook {
			line = "A stop hook says: " + untrusted.Line(message.Content, 300)
		}
	})
	return line
}

// subjectOf returns the argument that best describes a call, such as its command or its path.
func subjectOf(arguments json.RawMessage) string {
	var a struct{ Command, Pattern, Path, Skill, Question, Description string }
	_ = json.Unmarshal(arguments, &a) // Invalid arguments leave the fields empty.
	return cmp.Or(a.Command, a.Pattern, a.Path, a.Skill, a.Question, a.Description)
}
