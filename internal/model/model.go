// Package model streams replies from language models, behind one provider-neutral interface.
package model

import (
	"context"
	"encoding/json"
)

// Client is one model at one provider. It is safe for concurrent use.
type Client interface {
	// Complete returns either a whole reply or an error classified by package fault, never part of a reply. With an
	// error, only the reply's Usage, Uncounted and StreamedBytes are set. It does not retry after a fault. onText,
	// which may be nil, is called with the reply's text as it arrives.
	Complete(ctx context.Context, req Request, onText func(string)) (Reply, error)
}

// Request is a conversation that awaits the model's reply.
type Request struct {
	System   string
	Tools    []Tool
	Messages []Message
	// NoCalls asks for a reply without tool calls. At Anthropic, the request then misses the cache.
	NoCalls bool
	// LongCache asks Anthropic to cache the request for an hour instead of five minutes, at a higher price.
	LongCache bool
}

// Tool is a function that the model may call.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
	// LoadedBy is the ID of the call that added the tool in the middle of the conversation, if one did. Anthropic can
	// add a tool at that point, which keeps the cache.
	LoadedBy string
}

// Role says where a message came from.
type Role string

// The roles. An assistant's message is followed by one RoleTool message for each of its calls.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one entry of a conversation.
type Message struct {
	Role Role
	Text string
	// Images follow the text. They are set only for RoleUser and RoleTool.
	Images []Image
	// Calls and Reasoning are set only for RoleAssistant, and are copied from its Reply.
	Calls     []ToolCall
	Reasoning json.RawMessage
	// CallID and Failed are set only for RoleTool.
	CallID string
	Failed bool
}

// Image is a picture that is small enough to send: a PNG, JPEG, GIF or WebP.
type Image struct {
	// ID names the stored attachment, for a caller that loads the rest later. It is never sent.
	ID string
	// Name is for the caller too.
	Name string
	MIME string
	Data []byte
}

// ToolCall is the model's request to run a tool.
type ToolCall struct {
	// ID is unique in its conversation.
	ID   string
	Name string
	// Arguments is a JSON object, or else a JSON string that holds what the model sent instead.
	Arguments json.RawMessage
}

// Reply is the model's answer to a request.
type Reply struct {
	Text  string
	Calls []ToolCall
	// Reasoning is opaque. Copy it to this reply's Message, so that it is sent back to the model. Other models ignore
	// it.
	Reasoning json.RawMessage
	// ReasoningText is as much of the reasoning as the provider lets a person read.
	ReasoningText string
	// Truncated means that the token limit cut the reply short, so its calls must not run.
	Truncated bool
	Usage     Usage
	// Uncounted means that the call failed after the provider had begun it, and before its final count of tokens. Usage
	// then has only what was reported early, and StreamedBytes is how much output had arrived.
	Uncounted     bool
	StreamedBytes int
}

// Usage counts a call's tokens. Input leaves out the cached ones.
type Usage struct {
	Input, Output, CacheRead, CacheWrite int64
	// LongCacheWrite is the part of CacheWrite that is cached for an hour.
	LongCacheWrite int64
}

// Prompt counts all the tokens of the request.
func (u Usage) Prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite }
