package workspace

import (
	"context"
	"io"
	"sync"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// lazySandbox is a sandbox that starts when it is first used, and starts again if it has exited.
// The workspace's files survive a restart. Processes and /tmp do not.
type lazySandbox struct {
	launcher *sandbox.Launcher
	spec     sandbox.Spec
	// waitForFiles, if set, blocks until the workspace's files are ready.
	waitForFiles func(context.Context) error

	mu  sync.Mutex
	box *sandbox.Box
}

// open returns the running sandbox once its files are ready.
func (s *lazySandbox) open(ctx context.Context) (*sandbox.Box, error) {
	if err := s.awaitFiles(ctx); err != nil {
		return nil, err
	}
	return s.running(ctx)
}

func (s *lazySandbox) awaitFiles(ctx context.Context) error {
	if s.waitForFiles == nil {
		return nil
	}
	return s.waitForFiles(ctx)
}

// running returns the sandbox, and starts it if necessary.
func (s *lazySandbox) running(ctx context.Context) (box *sandbox.Box, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.box == nil || s.box.Exited() {
		s.box, err = s.launcher.Start(s.spec)
	}
	return s.box, err
}

// Run runs a command in the sandbox.
func (s *lazySandbox) Run(ctx context.Context, command sandbox.Command, output io.Writer) (sandbox.Exit, error) {
	box, err := s.open(ctx)
	if err != nil {
		return sandbox.Exit{}, err
	}
	return box.Run(ctx, command, output)
}

// Call runs a tool call in the sandbox.
func (s *lazySandbox) Call(ctx context.Context, call any, output io.Writer, result any) error {
	if err := s.awaitFiles(ctx); err != nil {
		return err
	}
	return s.CallBeforeFiles(ctx, call, output, result)
}

// CallBeforeFiles is Call for a tool that does not use the work tree. Use it only if ComingFiles is not nil.
func (s *lazySandbox) CallBeforeFiles(ctx context.Context, call any, output io.Writer, result any) error {
	box, err := s.running(ctx)
	if err != nil {
		return err
	}
	return box.Call(ctx, call, output, result)
}

// Start starts a process in the sandbox. The process runs until the caller closes it.
func (s *lazySandbox) Start(
	ctx context.Context, command sandbox.Command, stderr io.Writer,
) (io.ReadWriteCloser, error) {
	box, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	return box.Start(command, stderr), nil
}

// StopProcesses ends the sandbox and everything that runs in it. The next command starts a new sandbox.
func (s *lazySandbox) StopProcesses() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.box != nil {
		s.box.Close()
	}
}
