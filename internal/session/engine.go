package session

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/engine"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/session/environment"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const maxEngineOutput = 32 << 20

// chosenEngine is the engine that a task runs on this worker. Its zero value stands for the built-in agent.
type chosenEngine struct {
	settings.Engine
	onWorker sandbox.HostCommand
}

// chooseEngine must come before the workspace is built, since its sandboxes mount the engine's program.
func (s *session) chooseEngine(ctx context.Context) error {
	stored, err := s.runner.Settings.Engine(ctx, s.task.Engine)
	if err != nil || stored.Name == "" || s.workspace != nil {
		return err
	}
	launcher := s.runner.Workspaces.Launcher
	if launcher.Mode == sandbox.None {
		return fault.Permanent("Use the built-in agent, or a worker that has a sandbox.",
			"an engine needs the sandbox, and this worker has HANDOFF_SANDBOX=none")
	}
	command, err := launcher.ShowCommand(stored.Command)
	if err != nil {
		return fault.Permanent("Have an admin install it on every worker, or correct its command in Settings.",
			"this worker cannot run the engine %s: %w", stored.Name, err)
	}
	s.engine = chosenEngine{stored, command}
	return nil
}

// agentRunner returns what runs the task's conversation.
func (s *session) agentRunner() agent.Runner {
	if s.engine.Name == "" {
		return agent.Resume
	}
	return engine.Engine{
		Name:     s.engine.Name,
		Kind:     s.engine.Kind,
		Command:  s.engine.onWorker.Args,
		Sandbox:  engineSandbox{s},
		StateDir: s.workspace.Home() + "/.handoff-engine",
	}.Resume
}

// engineSandbox is the agent's own sandbox, as an engine.Sandbox.
type engineSandbox struct{ session *session }

func (e engineSandbox) Start(ctx context.Context, args, env []string, stderr io.Writer) (io.ReadWriteCloser, error) {
	w := e.session.workspace
	if err := w.Services.Wait(ctx); err != nil {
		return nil, err
	}
	values, _ := e.session.shellValues()
	return w.Start(ctx, sandbox.Command{Args: args, Env: slices.Concat(values, w.Env, env)}, stderr)
}

func (e engineSandbox) Script(ctx context.Context, script string, stdin []byte, args ...string) ([]byte, error) {
	output, exit, err := e.session.runScript(ctx, maxEngineOutput, stdin, script, args...)
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("a script ended with exit code %d: %.500s", exit.Code, exit.Stderr)
	}
	return output, err
}

func (e engineSandbox) Serve(handler http.Handler) (address string, stop func()) {
	return e.session.workspace.ServeGateway(handler)
}

// openForAgent opens the workspace that the agent works in. No other has the engine's program.
func (s *session) openForAgent(ctx context.Context, c workspace.Checkout) (environment.Ready, error) {
	c.Programs = s.engine.onWorker.Mounts
	return s.environment.Open(ctx, c)
}
