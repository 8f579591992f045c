package event

import (
	"encoding/json"
	"strconv"
	"strings"
)

// SourceHandoff marks a user message that Handoff wrote, such as a failed check's output.
const SourceHandoff = "handoff"

// UserMessage is text for the model, from a person or from Handoff.
type UserMessage struct {
	Content string `json:"content"`
	// Source is SourceHandoff, or empty for a person.
	Source string `json:"source,omitempty"`
	Author string `json:"author,omitempty"`
	// Cause says why the agent's loop wrote the message. It is empty for a message from outside the loop.
	Cause string `json:"cause,omitempty"`
	// Attachments are the files that came with the message.
	Attachments []Attachment `json:"attachments,omitempty"`
}

// The values of UserMessage.Cause.
const (
	CauseNotice    = "notice"
	CauseStopHook  = "stop_hook"
	CauseAutopilot = "autopilot"
)

// MessageTransformed changes what the model sees of a user message. It applies to the newest message whose
// text equals Content.
type MessageTransformed struct {
	Content            string `json:"content"`
	TransformedContent string `json:"transformedContent"`
}

// Reasoning is the part of a model's thinking that people may read.
type Reasoning struct {
	ReasoningID string `json:"reasoningId"`
	Content     string `json:"content"`
}

// TaskComplete records a call of the task_complete tool.
type TaskComplete struct {
	Summary string `json:"summary"`
}

// TurnStart begins a turn: one model reply and its tool calls. Turns count from 1 across a session.
type TurnStart struct {
	TurnID string `json:"turnId"`
}

// Number returns the turn's ID as a number, or 0 if the ID is not a number.
func (t TurnStart) Number() int {
	number, _ := strconv.Atoi(t.TurnID)
	return number
}

// TurnEnd finishes a turn. On a server it is stored together with the turn's checkpoint.
type TurnEnd struct {
	TurnID string `json:"turnId"`
	// Transcript is set if an engine took the turn.
	Transcript *Transcript `json:"transcript,omitempty"`
}

// Transcript is what a turn added to the files in which an engine keeps its conversation.
type Transcript struct {
	// Session is the engine's ID for the conversation. The parts of another session's files no longer count.
	Session string           `json:"session"`
	Parts   []TranscriptPart `json:"parts,omitempty"`
	// Finished means that the turn's reply is the final answer.
	Finished bool `json:"finished,omitempty"`
	// Behind means that the engine had yet to write the latest call's result to its files.
	Behind bool `json:"behind,omitempty"`
}

// TranscriptPart is text that was appended to a file, or with Replaces, the file's new start. It is stored as an
// attachment.
type TranscriptPart struct {
	Path       string `json:"path"`
	Attachment string `json:"attachment"`
	Replaces   bool   `json:"replaces,omitempty"`
}

// ToolRequest is a call that the model asked for.
type ToolRequest struct {
	ToolCallID string `json:"toolCallId"`
	Name       string `json:"name"`
	// Arguments is always valid JSON. If the model sent invalid JSON, its text is stored as a JSON string.
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

var htmlEscapes = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// AsWritten returns a call's stored arguments with encoding/json's escapes of <, > and & reversed.
func AsWritten(arguments json.RawMessage) string { return htmlEscapes.Replace(string(arguments)) }

// AssistantMessage is one whole reply of the model.
type AssistantMessage struct {
	MessageID    string        `json:"messageId"`
	Content      string        `json:"content"`
	ToolRequests []ToolRequest `json:"toolRequests,omitempty"`
	// ReasoningOpaque is reasoning data that must be sent back to the provider unchanged with this message.
	ReasoningOpaque json.RawMessage `json:"reasoningOpaque,omitempty"`
	// Truncated means that the output limit cut the reply short. Such a reply is not a final answer, and
	// its calls never run.
	Truncated bool `json:"truncated,omitempty"`
}

// MessageDelta is a piece of a reply that is still arriving. It is ephemeral. A retried reply has a new MessageID,
// which tells viewers to discard the earlier pieces.
type MessageDelta struct {
	MessageID    string `json:"messageId"`
	DeltaContent string `json:"deltaContent"`
}

// Usage is what one model call consumed. InputTokens does not include cached tokens.
type Usage struct {
	Model            string `json:"model"`
	InputTokens      int64  `json:"inputTokens"`
	OutputTokens     int64  `json:"outputTokens"`
	CacheReadTokens  int64  `json:"cacheReadTokens,omitempty"`
	CacheWriteTokens int64  `json:"cacheWriteTokens,omitempty"`
	// LongCacheWriteTokens is the part of CacheWriteTokens that is cached for an hour, at twice the price of input.
	LongCacheWriteTokens int64 `json:"longCacheWriteTokens,omitempty"`
	// NanoUSD is the cost in billionths of a dollar, or nil if that is unknown.
	NanoUSD *int64 `json:"nanoUsd,omitempty"`
	// Duration is in milliseconds.
	Duration int64 `json:"duration,omitempty"`
	// Estimated means that the call ended before the provider had counted its tokens.
	Estimated bool `json:"estimated,omitempty"`
}

// Total counts every token of the call.
func (u Usage) Total() int64 {
	return u.InputTokens + u.OutputTokens + u.CacheReadTokens + u.CacheWriteTokens
}

// ToolStart records that a call is about to run.
type ToolStart struct {
	ToolCallID string          `json:"toolCallId"`
	ToolName   string          `json:"toolName"`
	Arguments  json.RawMessage `json:"arguments,omitempty"`
	// Server and ServerTool are set for an MCP tool.
	Server     string `json:"mcpServerName,omitempty"`
	ServerTool string `json:"mcpToolName,omitempty"`
}

// ToolOutput is the next piece of a running command's output. It is ephemeral.
type ToolOutput struct {
	ToolCallID    string `json:"toolCallId"`
	PartialOutput string `json:"partialOutput"`
}

// ToolComplete is a call's result. A later ToolComplete for the same call replaces the earlier result.
type ToolComplete struct {
	ToolCallID  string       `json:"toolCallId"`
	Success     bool         `json:"success"`
	Result      *ToolResult  `json:"result,omitempty"`
	Error       *ToolError   `json:"error,omitempty"`
	Attachments []Attachment `json:"attachments,omitempty"`
	// Instructions names the instruction files whose text came with the result.
	Instructions []string `json:"instructions,omitempty"`
}

// ToolResult is what a successful call tells the model.
type ToolResult struct {
	Content string `json:"content"`
}

// ToolError is what a failed call tells the model.
type ToolError struct {
	Message string `json:"message"`
	Code    string `json:"code,omitempty"`
}

func (UserMessage) EventType() string        { return "user.message" }
func (MessageTransformed) EventType() string { return "user.message_transformed" }
func (Reasoning) EventType() string          { return "assistant.reasoning" }
func (TaskComplete) EventType() string       { return "session.task_complete" }
func (TurnStart) EventType() string          { return "assistant.turn_start" }
func (TurnEnd) EventType() string            { return "assistant.turn_end" }
func (AssistantMessage) EventType() string   { return "assistant.message" }
func (MessageDelta) EventType() string       { return "assistant.message_delta" }
func (Usage) EventType() string              { return "assistant.usage" }
func (ToolStart) EventType() string          { return "tool.execution_start" }
func (ToolOutput) EventType() string         { return "tool.execution_partial_result" }
func (ToolComplete) EventType() string       { return "tool.execution_complete" }
