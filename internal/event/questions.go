package event

import "encoding/json"

// Question is something that an agent needs from a person: an answer, or, if Tool is set, approval of a call.
type Question struct {
	// ID is stable across runs for the same call, and changes if the call's arguments change.
	ID string `json:"id"`
	// Text is the agent's question, or why the call needs approval.
	Text      string          `json:"text"`
	Choices   []string        `json:"choices,omitempty"`
	Tool      string          `json:"tool,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	// Kind is the kind of permission needed: shell, read, write, url, mcp or hook.
	Kind       string `json:"kind,omitempty"`
	ToolCallID string `json:"toolCallId,omitempty"`
	// Server and ServerTool are set for an MCP tool.
	Server     string `json:"server,omitempty"`
	ServerTool string `json:"serverTool,omitempty"`
	// ReadOnly means that the tool declares itself read-only.
	ReadOnly bool `json:"readOnly,omitempty"`
}

// Answer is a person's reply to a Question. With a refusal, Text may say what to do instead.
type Answer struct {
	Approved bool   `json:"approved,omitempty"`
	Text     string `json:"text,omitempty"`
	By       string `json:"by,omitempty"`
}

// PermissionRequested records that a call waits for approval.
type PermissionRequested struct {
	RequestID         string            `json:"requestId"`
	PermissionRequest PermissionRequest `json:"permissionRequest"`
}

// PermissionRequest describes the call that needs approval.
type PermissionRequest struct {
	Kind       string          `json:"kind"`
	ToolCallID string          `json:"toolCallId"`
	ToolName   string          `json:"toolName"`
	Arguments  json.RawMessage `json:"arguments,omitempty"`
	Reason     string          `json:"reason"`
}

// PermissionCompleted records a person's decision on a call, or its refusal by a rule or a hook.
type PermissionCompleted struct {
	RequestID  string           `json:"requestId"`
	ToolCallID string           `json:"toolCallId"`
	Result     PermissionResult `json:"result"`
	Reason     string           `json:"reason,omitempty"`
	By         string           `json:"by,omitempty"`
}

// PermissionResult holds one of the outcomes below.
type PermissionResult struct {
	Kind string `json:"kind"`
}

// The outcomes of a request for permission, as the SDK names them.
const (
	Approved          = "approved"
	DeniedByRules     = "denied-by-rules"
	DeniedByUser      = "denied-interactively-by-user"
	DeniedByHook      = "denied-by-permission-request-hook"
	DeniedForNoAnswer = "denied-no-approval-rule-and-could-not-request-from-user"
)

// InputRequested records the agent's question to a person.
type InputRequested struct {
	RequestID  string   `json:"requestId"`
	ToolCallID string   `json:"toolCallId"`
	Question   string   `json:"question"`
	Choices    []string `json:"choices,omitempty"`
}

// InputCompleted records a person's answer to an InputRequested event.
type InputCompleted struct {
	RequestID  string `json:"requestId"`
	ToolCallID string `json:"toolCallId"`
	Answer     string `json:"answer"`
	By         string `json:"by,omitempty"`
}

// TurnPaused is stored with a checkpoint when a turn has to wait for a person, or is cut short.
type TurnPaused struct {
	TurnID string `json:"turnId"`
}

func (PermissionRequested) EventType() string { return "permission.requested" }
func (PermissionCompleted) EventType() string { return "permission.completed" }
func (InputRequested) EventType() string      { return "user_input.requested" }
func (InputCompleted) EventType() string      { return "user_input.completed" }
func (TurnPaused) EventType() string          { return "assistant.turn_paused" }
