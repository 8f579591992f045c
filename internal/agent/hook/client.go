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
	// clientTimeout is long because a program's hook may wait for a person.
	clientTimeout = time.Hour
)

// ClientHooks returns a hook for each event that is answered by the program that runs the session, through Runner.Client.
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

// addClientFields adds what the SDKs' inputs have and a hook file's lack.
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

// promptAnswer lets a client replace or block a prompt, which a hook file cannot.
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
