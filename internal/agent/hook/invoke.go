package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	defaultTimeout = 30 * time.Second
	maxOutputBytes = 10 << 20
	// maxLoggedBytes limits each text from a hook that goes into an event.
	maxLoggedBytes = 2 << 10
	maxProgress    = 20
	// exitRefuse is the exit code with which a hook denies a call.
	exitRefuse = 2
)

// reply is what a hook sent back.
type reply struct {
	stdout, stderr capped
	exitCode       int
}

// capped keeps the first maxOutputBytes of a stream. It discards the remainder without failing the writer.
type capped struct {
	text strings.Builder
	cut  bool
}

func (c *capped) Write(p []byte) (int, error) {
	kept := min(len(p), maxOutputBytes-c.text.Len())
	c.text.Write(p[:kept])
	c.cut = c.cut || kept < len(p)
	return len(p), nil
}

// invoke runs one hook and logs its start and end. It returns an error only if ctx ends.
func (f *firing) invoke(ctx context.Context, h repoconfig.Hook) (Output, error) {
	if err := ctx.Err(); err != nil {
		return Output{}, err
	}
	start := event.HookStart{
		HookInvocationID: uuid.NewString(),
		HookType:         h.Event,
		File:             h.File,
		Line:             h.Line,
		ToolName:         f.in.ToolName,
	}
	f.record(start)
	var r reply
	failure := f.call(ctx, h, &r)
	if err := ctx.Err(); err != nil {
		f.record(event.HookEnd{HookStart: start, Error: &event.HookError{Message: "It was interrupted."}})
		return Output{}, err
	}
	printed, progress := withoutProgress(r.stdout.text.String())
	for _, message := range progress[:min(len(progress), maxProgress)] {
		f.record(event.SessionInfo{InfoType: "hook", Message: f.forLog(message)})
	}
	var answer Output
	if failure == nil {
		answer, failure = f.interpret(h, &r, printed)
	}
	end := event.HookEnd{HookStart: start, Success: failure == nil, Output: f.forLog(printed)}
	if failure != nil {
		answer = Output{}
		end.Error = &event.HookError{Message: f.forLog(untrusted.Sentence(name(h) + " " + failure.Error()))}
		f.warn(end.Error.Message)
		if h.Event == PreToolUse {
			answer = Output{Decision: Deny, Reason: end.Error.Message + " A guard that fails denies the call."}
		}
	}
	answer = f.redacted(answer)
	if answer.Reason == "" && strictness(answer.Decision) > strictness(Allow) {
		answer.Reason = fmt.Sprintf("%s answered %q without a reason.", name(h), answer.Decision)
	}
	end.Decision = answer.Decision
	end.Reason = untrusted.Clip(answer.Reason, maxLoggedBytes)
	f.record(end)
	return answer, nil
}

func name(h repoconfig.Hook) string {
	if h.Type == clientType {
		return "The client's " + h.Event + " hook"
	}
	return fmt.Sprintf("The %s hook at %s:%d", cmp.Or(h.Spelling, h.Event), h.File, h.Line)
}

// call delivers the payload to a hook. Its errors are worded to follow the hook's name, as in "The hook timed out".
func (f *firing) call(ctx context.Context, h repoconfig.Hook, r *reply) error {
	payload, err := f.payload(h)
	if err != nil {
		return fmt.Errorf("could not be given its input: %w", err)
	}
	timeout := cmp.Or(max(h.Timeout, 0), defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch h.Type {
	case "http":
		err = f.post(ctx, h, payload, r)
	case clientType:
		err = f.askClient(ctx, payload, r)
	default:
		err = f.execute(ctx, h, payload, r)
	}
	if ctx.Err() != nil && (err != nil || r.exitCode != 0) {
		return fmt.Errorf("timed out after %s; make it faster or raise its timeoutSec", timeout)
	}
	return err
}

// interpret turns a hook's exit code and output into its answer.
func (f *firing) interpret(h repoconfig.Hook, r *reply, printed string) (Output, error) {
	stderr := strings.TrimSpace(r.stderr.text.String())
	if cause := diagnose(r.exitCode, stderr); cause != "" {
		return Output{}, fmt.Errorf("could not run: %s. It said: %s", cause, stderr)
	}
	if h.Type == clientType && h.Event == UserPromptSubmitted {
		return promptAnswer(printed)
	}
	answer, err := parseAnswer(h.Event, printed)
	refused := r.exitCode == exitRefuse
	switch {
	case refused && h.Event == PreToolUse:
		if answer.Decision == Allow {
			answer.Reason = ""
		}
		return Output{
			Decision: Deny,
			Reason:   cmp.Or(answer.Reason, stderr, unlessJSON(printed)),
			Context:  answer.Context,
		}, nil
	case refused && h.Event == PermissionRequest:
		return Output{Decision: Deny, Reason: answer.Reason, Interrupt: answer.Interrupt}, nil
	case refused && h.Event == PostToolUseFailure:
		return Output{Context: cmp.Or(answer.Context, unlessJSON(printed), stderr)}, nil
	case r.exitCode != 0:
		said := cmp.Or(stderr, answer.Reason, printed, "it printed nothing")
		return Output{}, fmt.Errorf("exited with code %d: %s", r.exitCode, said)
	case r.stdout.cut:
		return Output{}, fmt.Errorf("printed more than %d MiB", maxOutputBytes>>20)
	case errors.Is(err, errPlainText):
		if h.Event == PreToolUse {
			f.warn(name(h) + " printed text that is not JSON, which decides nothing. Send messages to stderr.")
		}
		return Output{}, nil
	}
	return answer, err
}

func unlessJSON(printed string) string {
	if strings.HasPrefix(printed, "{") {
		return ""
	}
	return printed
}

// redacted masks secrets in a parsed answer. Masking the raw output would miss a secret that contains JSON escapes.
func (f *firing) redacted(answer Output) Output {
	for _, text := range []*string{&answer.Reason, &answer.Context, answer.Result, answer.Response, answer.Prompt} {
		if text != nil {
			*text = f.runner.redact(strings.ToValidUTF8(*text, "\uFFFD"))
		}
	}
	return answer
}

func (f *firing) forLog(text string) string {
	return untrusted.Clip(f.runner.redact(untrusted.WithoutANSI(strings.ReplaceAll(text, "\x00", ""))), maxLoggedBytes)
}

func (f *firing) warn(message string) {
	f.record(event.SessionWarning{WarningType: "hook", Message: message})
}
