package model

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/fault"
)

// ProbeTool is the name of the tool that Probe asks a model to call.
const ProbeTool = "get_test_word"

const (
	// probeTimeout leaves a local server time to load its model.
	probeTimeout = 90 * time.Second
	// probeTries allows for a small model that does not call the tool every time.
	probeTries = 3
)

func probeRequest() Request {
	return Request{
		System: "You are testing a connection.",
		Tools: []Tool{{
			Name:        ProbeTool,
			Description: "Returns the test word.",
			Schema:      json.RawMessage(`{"type":"object","properties":{"language":{"type":"string"}}}`),
		}},
		Messages: []Message{{Role: RoleUser, Text: "Call " + ProbeTool + ", and then reply with only that word."}},
	}
}

// Ping reports whether a model answers one small request.
func Ping(ctx context.Context, client Client) error {
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, errStalled)
	defer cancel()
	_, err := client.Complete(ctx, probeRequest(), nil)
	return err
}

// Probe tests that a model can do an agent's work: it must call a tool, and its server must then accept the call, with
// its reasoning and its result, as history.
func Probe(ctx context.Context, client Client) error {
	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, errStalled)
	defer cancel()
	req := probeRequest()
	for range probeTries {
		reply, err := client.Complete(ctx, req, nil)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(reply.Calls, func(c ToolCall) bool { return c.Name == ProbeTool && c.HasObject() }) {
			continue
		}
		req.Messages = append(req.Messages,
			Message{Role: RoleAssistant, Text: reply.Text, Calls: reply.Calls, Reasoning: reply.Reasoning})
		for _, call := range reply.Calls {
			req.Messages = append(req.Messages, Message{Role: RoleTool, CallID: call.ID, Text: "OK"})
		}
		_, err = client.Complete(ctx, req, nil)
		return err
	}
	return fault.Permanent("Choose a model that supports tool calls, and check that its server has them turned on.",
		"the model answered, but did not call the tool that it was asked to call")
}
