// Package engine runs another vendor's agent, such as Claude Code or Codex, in a task's sandbox.
//
// The engine has no key. It calls its model through a gateway on the worker, and waits for each reply. So each such
// call marks the end of a turn, at which Handoff takes a checkpoint, applies the budgets and looks for messages.
package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/fault"
)

// Sandbox is where an engine runs. Whatever comes from it is untrusted.
type Sandbox interface {
	// Start starts a program in the working directory, with variables added to those of the agent's shell.
	Start(ctx context.Context, args, env []string, stderr io.Writer) (io.ReadWriteCloser, error)
	// Script runs a bash script to its end, and returns its output.
	Script(ctx context.Context, script string, stdin []byte, args ...string) ([]byte, error)
	// Serve lets the sandbox reach a handler, at the address that it returns, until stop is called.
	Serve(http.Handler) (address string, stop func())
}

// Engine is a program that speaks the Agent Client Protocol, in one task's sandbox.
type Engine struct {
	// Name is what an admin called it, and Kind is one of Kinds.
	Name, Kind string
	// Command is as the sandbox sees it.
	Command []string
	Sandbox Sandbox
	// StateDir is a directory of the sandbox for the engine's own configuration and transcript.
	StateDir string
}

// Resume is an agent.Runner.
func (e Engine) Resume(ctx context.Context, cfg agent.Config, history *agent.History) (agent.Outcome, error) {
	return agent.Host(ctx, cfg, history, func(h *agent.Harness) error {
		if answered, err := h.Answered(ctx); answered || err != nil {
			return err
		}
		ctx, end := context.WithCancelCause(ctx)
		defer end(nil)
		err := e.drive(ctx, end, &cfg, h)
		if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(cause, errEnded) {
			return cause
		}
		return err
	})
}

// drive starts the engine, and prompts it until it has answered every message.
func (e Engine) drive(ctx context.Context, end context.CancelCauseFunc, cfg *agent.Config, h *agent.Harness) error {
	kind := kinds[e.Kind]
	if err := CheckModel(e.Name, e.Kind, h.Model().Name, h.Model().Formats); err != nil {
		return err
	}
	tools, err := lendTools(ctx, h)
	if err != nil {
		return err
	}
	files := &transcript{sandbox: e.Sandbox, dir: e.StateDir, folder: kind.transcripts, grace: flushGrace, cfg: cfg}
	turns := &turns{harness: h, transcript: files, end: end}
	gate := newGateway(ctx, h.Model(), turns, cfg.Redact)
	mux := http.NewServeMux()
	mux.Handle("/", gate)
	mux.Handle(toolsPath, tools)
	// A process that an earlier run left behind does not know this path.
	prefix := "/" + strings.ToLower(rand.Text())
	address, stop := e.Sandbox.Serve(http.StripPrefix(prefix, mux))
	defer gate.close()
	defer end(errEnded)
	defer stop()

	setup := kind.configure(launch{gateway: address + prefix, dir: e.StateDir, root: cfg.Root, model: h.Model()})
	saved := h.Transcript()
	if err := files.restore(ctx, saved.Parts, setup.files); err != nil {
		return fmt.Errorf("restoring the engine's transcript: %w", err)
	}
	program, err := start(ctx, e, setup.env, &updates{harness: h})
	if err != nil {
		return err
	}
	defer program.close()
	options := sessionOptions{root: cfg.Root, toolsURL: address + prefix + toolsPath, meta: setup.meta}
	if kind.takesInstructions {
		options.instructions = h.Instructions()
	}
	if len(saved.Parts) == 0 {
		saved.Session = ""
	}
	isNew, err := program.openSession(ctx, saved.Session, options)
	if err == nil {
		err = program.setMode(ctx, setup.mode)
	}
	if err != nil {
		return fault.Permanent(
			"Have an admin check the engine's kind and command, and that it runs in the task's image.",
			"%w",
			err,
		)
	}
	files.session = program.session
	for answered := false; !answered; isNew = false {
		unread, err := h.Unread(ctx, isNew)
		if err != nil {
			return err
		}
		prompt := promptOf(unread, program.seesImages)
		if isNew && !kind.takesInstructions {
			prompt = append([]contentBlock{textBlock(h.Instructions())}, prompt...)
		}
		if err := turns.prompt(ctx, program, prompt); err != nil {
			return err
		}
		answered, err = h.Answered(ctx)
		if err != nil {
			return err
		}
	}
	return nil
}

var errEnded = errors.New("the engine's run has ended")
