package sdkserver

import (
	"encoding/json"
	"time"

	"github.com/handoff/handoff/internal/event"
)

// This file has the events that only the SDKs use, and those to which the SDKs add fields.

type location struct {
	Cwd string `json:"cwd"`
}

// opening holds the fields that the session.start and session.resume events share.
type opening struct {
	SelectedModel string   `json:"selectedModel"`
	Context       location `json:"context"`
}

type sessionStart struct {
	event.SessionStart
	opening
	CopilotVersion string    `json:"copilotVersion"`
	StartTime      time.Time `json:"startTime"`
	Name           string    `json:"name,omitempty"`
	ClientName     string    `json:"clientName,omitempty"`
}

type sessionResume struct {
	opening
	ResumeTime time.Time `json:"resumeTime"`
	EventCount int       `json:"eventCount"`
}

type sessionIdle struct {
	Aborted bool `json:"aborted,omitempty"`
}

type aborted struct {
	Reason string `json:"reason"`
}

type modelChange struct {
	NewModel      string `json:"newModel"`
	PreviousModel string `json:"previousModel"`
}

type userMessage struct {
	event.UserMessage
	MessageID string `json:"messageId"`
}

type skillInvoked struct {
	event.SkillInvoked
	Content string `json:"content"`
}

type permissionRequested struct {
	RequestID         string `json:"requestId"`
	PermissionRequest object `json:"permissionRequest"`
}

type permissionCompleted struct {
	RequestID  string `json:"requestId"`
	ToolCallID string `json:"toolCallId"`
	Result     object `json:"result"`
}

type toolRequested struct {
	RequestID  string          `json:"requestId"`
	SessionID  string          `json:"sessionId"`
	ToolCallID string          `json:"toolCallId"`
	ToolName   string          `json:"toolName"`
	Arguments  json.RawMessage `json:"arguments"`
}

type toolCompleted struct {
	RequestID string `json:"requestId"`
}

func (sessionResume) EventType() string       { return "session.resume" }
func (sessionIdle) EventType() string         { return "session.idle" }
func (aborted) EventType() string             { return "abort" }
func (modelChange) EventType() string         { return "session.model_change" }
func (permissionRequested) EventType() string { return event.PermissionRequested{}.EventType() }
func (permissionCompleted) EventType() string { return event.PermissionCompleted{}.EventType() }
func (toolRequested) EventType() string       { return "external_tool.requested" }
func (toolCompleted) EventType() string       { return "external_tool.completed" }

// forClient converts an event to the SDKs' format. shown is false for events that only the agent needs.
func forClient(e event.Event) (_ event.Event, shown bool) {
	if event.Is[event.MessageTransformed](e) || event.Is[event.TurnPaused](e) || event.Is[limits](e) {
		return e, false
	}
	// The SDKs expect ReasoningOpaque to be a string, but the log holds JSON, so leave it out.
	if reply, ok := event.As[event.AssistantMessage](e); ok && reply.ReasoningOpaque != nil {
		reply.ReasoningOpaque = nil
		e.Data = event.New(reply).Data
	}
	if said, ok := event.As[event.UserMessage](e); ok && len(said.Attachments) > 0 {
		e = withBlobs(e, said.Attachments)
	}
	if event.Is[event.CompactionStart](e) {
		e.Data = event.New(event.CompactionStart{Trigger: "threshold"}).Data
	}
	e.Seq = 0
	return e, true
}
