package session

import (
	"context"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/session/executor"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/limits"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// callTimeout is longer than any tool's own timeout, so only a frozen executor reaches it.
const callTimeout = 20 * time.Minute

var errFrozen = errors.New("the sandbox stopped answering")

// runScript runs one of Handoff's own short scripts in the agent's sandbox. It returns up to limit bytes of its output.
func (s *session) runScript(
	ctx context.Context, limit int, stdin []byte, script string, args ...string,
) (_ []byte, exit sandbox.Exit, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errFrozen)
	defer cancel()
	output := &git.CappedBuffer{Limit: limit}
	exit, err = s.workspace.Run(ctx, sandbox.Command{
		Args:  append([]string{"bash", "-c", script, "bash"}, args...),
		Stdin: stdin,
		Env:   []string{"PATH=" + s.workspace.ScriptPath()},
	}, output)
	return output.Bytes, exit, err
}

// sandboxedTools runs the agent's tool calls by sending them to the executor in the sandbox.
type sandboxedTools struct {
	workspace    *workspace.Workspace
	env, secrets []string
	source       *environment.Source
	breaches     *limits.Breaches
}

// tools returns the tools of the session's workspace.
func (s *session) tools() sandboxedTools {
	w := s.workspace
	env, secrets := s.shellValues()
	return sandboxedTools{
		workspace: w.Workspace,
		env:       append(env, w.Env...),
		secrets:   secrets,
		source:    s.environment,
		breaches:  w.Breaches(),
	}
}

// Run adds to a call's result the limits that the task has passed, since a command in the background can pass one too.
func (e sandboxedTools) Run(ctx context.Context, call tool.Call, onOutput func(string)) (tool.Result, error) {
	result, err := e.call(ctx, call, onOutput)
	if err != nil {
		return result, err
	}
	if passed := e.breaches.Take(); passed != "" {
		result.Content += "\n[" + passed + "]"
	}
	return result, nil
}

func (e sandboxedTools) call(
	ctx context.Context, call tool.Call, onOutput func(string),
) (result tool.Result, err error) {
	send := e.workspace.Call
	// The services start, and the files are updated, while the model writes its first reply.
	if call.Name == tool.Surroundings {
		if files := e.workspace.ComingFiles(ctx); files != nil {
			call.Listing = tool.ListTop(files)
			send = e.workspace.CallBeforeFiles
		}
	} else {
		if err := e.workspace.Services.Wait(ctx); err != nil {
			return result, err
		}
		defer func() { result.Content += e.source.NewsOf(e.workspace.Services) }()
	}
	timed, cancel := context.WithTimeoutCause(ctx, callTimeout, errFrozen)
	defer cancel()
	request := executor.Call{Call: call, Env: e.env, Secrets: e.secrets}
	err = send(timed, request, writerFunc(onOutput), &result)
	if err != nil && ctx.Err() != nil {
		e.workspace.StopProcesses() // Nothing may write while the turn's files are saved.
		return result, context.Cause(ctx)
	}
	if errors.Is(err, sandbox.ErrExited) || errors.Is(err, errFrozen) {
		e.workspace.StopProcesses()
		return tool.Refuse(
			"The sandbox ended during this call, perhaps because a command killed it or used up its memory. " +
				"The next call starts a new one: the repository's files are kept, but processes and /tmp are gone.",
		), nil
	}
	return result, err
}

type writerFunc func(string)

func (f writerFunc) Write(p []byte) (int, error) {
	f(string(p))
	return len(p), nil
}
