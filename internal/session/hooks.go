package session

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// maxPromptVariable keeps the prompt within the kernel's limit for one environment variable.
const maxPromptVariable = 100 << 10

// newHooks returns the runner of the default branch's hooks, or nil if it has none.
func (s *session) newHooks() (*hook.Runner, error) {
	if len(s.rules.Hooks)+len(s.rules.HookFaults) == 0 {
		return nil, nil
	}
	box, err := s.workspace.HookSandbox(s.workspace.Env)
	if err != nil {
		return nil, err
	}
	hooks, scripts := hook.Pin(s.rules.Hooks, s.rules.Files, s.workspace.Root(), box.TrustedRoot())
	if err := errors.Join(box.Install(s.rules.Files, scripts), s.rules.Files.Err()); err != nil {
		return nil, fmt.Errorf("copying the hooks' scripts: %w", err)
	}
	env, _ := s.shellValues()
	return &hook.Runner{
		Hooks:     hooks,
		Faults:    s.rules.HookFaults,
		SessionID: s.task.ID,
		Root:      s.workspace.Root(),
		Redact:    s.mask,
		Env: slices.Concat(env, box.Env,
			[]string{"COPILOT_AGENT_PROMPT=" + untrusted.Clip(s.task.Prompt, maxPromptVariable)}),
		Exec: execIn(box, s.egress.blocks),
		// Hooks come from the repository, so they get neither the worker's network nor its environment.
		HTTP:       s.egress.hookClient(),
		Getenv:     func(string) string { return "" },
		Transcript: func(ctx context.Context) (string, error) { return s.writeTranscript(ctx, box) },
	}, nil
}

func execIn(box *workspace.HookSandbox, blocks *blockWatch) hook.Exec {
	return func(ctx context.Context, c hook.Command, stdout, stderr io.Writer) (int, error) {
		defer blocks.during(requestSource{"a hook", strings.Join(c.Args, " ")})()
		exit, err := box.Run(ctx,
			sandbox.Command{Args: c.Args, Dir: c.Dir, Env: c.Env, Stdin: c.Stdin, MayLeaveProcesses: true}, stdout)
		_, _ = io.WriteString(stderr, exit.Stderr)
		return exit.Code, err
	}
}

func (s *session) writeTranscript(ctx context.Context, box *workspace.HookSandbox) (string, error) {
	events, err := s.runner.Store.Events(ctx, s.lease.Subject, 0, -1)
	if err != nil {
		return "", err
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, e := range slices.DeleteFunc(events, event.Event.FromSecondOpinion) {
		if err := encoder.Encode(e); err != nil {
			return "", err
		}
	}
	return box.Put("transcript.jsonl", lines.Bytes())
}
