package local

import (
	"fmt"
	"io"
	"math"
	"os"
	"strings"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/untrusted"
)

// ShareByDefault is the Options.Share that names the transcript as Copilot CLI does.
const ShareByDefault = "copilot-session-<ID>.md"

// share writes the whole session as Markdown, if that was asked for.
func (r *run) share() error {
	if r.Share == "" {
		return nil
	}
	events, _, err := readEvents(io.NewSectionReader(r.log.file, 0, math.MaxInt64))
	if err != nil {
		return err
	}
	text := []string{"# Handoff session " + r.log.id}
	for _, e := range events {
		if heading, body := transcriptEntry(e); heading != "" {
			text = append(text, strings.Repeat("#", min(6, 2+depthOf(e)))+" "+untrusted.Literal(heading), body)
		}
	}
	path := r.Share
	if path == ShareByDefault {
		path = strings.Replace(path, "<ID>", r.log.id, 1)
	}
	transcript := r.out.mask(strings.Join(text, "\n\n")) + "\n"
	if err := os.WriteFile(tool.Absolute(r.Dir, path), []byte(transcript), 0o644); err != nil {
		return fmt.Errorf("writing the transcript: %w", err)
	}
	return nil
}

// transcriptEntry returns the Markdown heading and body for an event. The heading is empty if the
// transcript omits the event.
func transcriptEntry(e event.Event) (heading, body string) {
	event.On(e, func(message event.UserMessage) {
		heading = "User"
		body = untrusted.Quote(message.Content)
		if message.Source != "" {
			heading = "Handoff"
		}
	})
	event.On(e, func(reply event.AssistantMessage) {
		if strings.TrimSpace(reply.Content) != "" {
			heading = "Agent"
			body = untrusted.Quote(reply.Content)
		}
	})
	event.On(e, func(call event.ToolStart) {
		heading = "Call: " + call.ToolName
		body = untrusted.Fence(event.AsWritten(call.Arguments))
	})
	event.On(e, func(result event.ToolComplete) {
		if result.Error != nil {
			heading = "Failed"
			body = untrusted.Fence(result.Error.Message)
		} else if result.Result != nil {
			heading = "Result"
			body = untrusted.Fence(result.Result.Content)
		}
	})
	event.On(e, func(sub event.SubagentStarted) {
		heading = "Sub-agent: " + sub.AgentDisplayName
		body = untrusted.Literal(sub.AgentDescription)
	})
	event.On(e, func(warning event.SessionWarning) {
		heading = "Warning"
		body = untrusted.Literal(warning.Message)
	})
	event.On(e, func(failure event.SessionError) {
		heading = "Ended: " + failure.ErrorType
		body = untrusted.Literal(failure.Message)
	})
	return heading, body
}
