package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/repoconfig"
)

const (
	clientType = "client"
	// clientTimeout is long because an SDK client's hook may wait for a person.
	clientTimeout = time.Hour
)

// ClientHooks returns one hook for each of the events. The SDK client that runs the session answers these
// hooks, through Runner.Client.
func ClientHooks(events ...string) (hooks []repoconfig.Hook) {
	for _, name := range events {
		hooks = append(hooks, repoconfig.Hook{Event: name, Type: clientType, Timeout: clientTimeout})
	}
	return hooks
}

func (f *firing) askClient(ctx context.Context, payload []byte, r *reply) error {
	answer, err := f.runner.Client(ctx, f.in.Event, payload)
	if err != nil {
		return fmt.Errorf("failed: %w", err)
	}
	if string(answer) != "null" {
		_, err = r.stdout.Write(answer)
	}
	return err
}

// addClientFields adds the payload fields that SDK clients expect and hook files do not get.
func (f *firing) addClientFields(fields object) {
	fields["cwd"] = f.runner.ClientDir
	withOptional(fields, "toolCallId", f.in.ToolCallID)
	if f.in.ActorID != "" {
		fields["agentId"] = f.in.ActorID
		fields["agentType"] = f.in.Actor
	}
	if f.in.Event == ErrorOccurred {
		fields["error"] = f.runner.redact(f.in.Error)
	}
}

// promptAnswer parses a client's answer to userPromptSubmitted. Unlike a hook file, a client may replace or
// block the prompt.
func promptAnswer(printed string) (Output, error) {
	var answer struct {
		ModifiedPrompt                      *string
		AdditionalContext, Decision, Reason string
	}
	if err := json.Unmarshal([]byte(cmp.Or(printed, "{}")), &answer); err != nil {
		return Output{}, fmt.Errorf("gave an answer of the wrong shape: %w", err)
	}
	decided, err := decision(answer.Decision, Block)
	return Output{
		Decision: decided,
		Reason:   answer.Reason,
		Context:  answer.AdditionalContext,
		Prompt:   answer.ModifiedPrompt,
	}, err
}
