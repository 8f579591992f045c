package workspace

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// room is a sandbox that starts when it is first used, and again if it has ended. Its files outlive it.
type room struct {
	launcher *sandbox.Launcher
	spec     sandbox.Spec
	// arrived, if set, waits until the files are ready.
	arrived func(context.Context) error
	waking  waking

	mu  sync.Mutex
	box *sandbox.Box
}

// use calls do once the sandbox may run.
func (r *room) use(ctx context.Context, do func(*sandbox.Box) error) error {
	if r.arrived != nil {
		if err := r.arrived(ctx); err != nil {
			return err
		}
	}
	defer r.leave()
	vacate, err := r.enter(ctx)
	if err != nil {
		return err
	}
	defer time.AfterFunc(longestCommand, vacate).Stop()
	box, err := r.open()
	if err != nil {
		return err
	}
	return do(box)
}

func (r *room) open() (box *sandbox.Box, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.box == nil || r.box.Exited() {
		r.box, err = r.launcher.Start(r.spec)
	}
	return r.box, err
}

// Run runs a command in the sandbox.
func (r *room) Run(ctx context.Context, command sandbox.Command, output io.Writer) (exit sandbox.Exit, err error) {
	err = r.use(ctx, func(box *sandbox.Box) (err error) {
		exit, err = box.Run(ctx, command, output)
		return err
	})
	return exit, err
}

// Call runs a tool call in the sandbox.
func (r *room) Call(ctx context.Context, call any, output io.Writer, result any) error {
	return r.use(ctx, func(box *sandbox.Box) error { return box.Call(ctx, call, output, result) })
}

// Start starts a process in the sandbox, which lives until it is closed.
func (r *room) Start(
	ctx context.Context, command sandbox.Command, stderr io.Writer,
) (process io.ReadWriteCloser, err error) {
	err = r.use(ctx, func(box *sandbox.Box) error {
		process = box.Start(command, stderr)
		return nil
	})
	return process, err
}

// StopProcesses ends everything that runs in the sandbox. The next command starts a new one.
func (r *room) StopProcesses() {
	defer r.restAfter(0) // Frees its place.
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.box != nil {
		r.box.Close()
	}
}
