package workspace

import (
	"context"
	"io"
	"sync"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// room is a sandbox that starts when it is first used, and again if it has ended. Its files outlive it.
type room struct {
	launcher *sandbox.Launcher
	spec     sandbox.Spec
	// arrived, if set, waits until the files are ready.
	arrived func(context.Context) error

	mu  sync.Mutex
	box *sandbox.Box
}

func (r *room) open(ctx context.Context) (box *sandbox.Box, err error) {
	if r.arrived != nil {
		if err := r.arrived(ctx); err != nil {
			return nil, err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.box == nil || r.box.Exited() {
		r.box, err = r.launcher.Start(r.spec)
	}
	return r.box, err
}

// Run runs a command in the sandbox.
func (r *room) Run(ctx context.Context, command sandbox.Command, output io.Writer) (sandbox.Exit, error) {
	box, err := r.open(ctx)
	if err != nil {
		return sandbox.Exit{}, err
	}
	return box.Run(ctx, command, output)
}

// Call runs a tool call in the sandbox.
func (r *room) Call(ctx context.Context, call any, output io.Writer, result any) error {
	box, err := r.open(ctx)
	if err != nil {
		return err
	}
	return box.Call(ctx, call, output, result)
}

// Start starts a process in the sandbox, which lives until it is closed.
func (r *room) Start(ctx context.Context, command sandbox.Command, stderr io.Writer) (io.ReadWriteCloser, error) {
	box, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	return box.Start(command, stderr), nil
}

// StopProcesses ends everything that runs in the sandbox. The next command starts a new one.
func (r *room) StopProcesses() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.box != nil {
		r.box.Close()
	}
}
