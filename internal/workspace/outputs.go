package workspace

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const outputTimeout = time.Minute

// OutputError says what is wrong with a file that a command was to write. Any other error is about the sandbox.
type OutputError string

func (e OutputError) Error() string { return string(e) }

// RemoveOutput clears the path in the work tree at which a command will write a file.
func (w *Workspace) RemoveOutput(ctx context.Context, path string) error {
	_, err := w.onOutput(ctx, sandbox.Command{Builtin: sandbox.RemoveOutput, Args: []string{path}}, 0)
	return err
}

// ReadOutput returns a file that a command wrote in the work tree. The sandbox reads it, and the host never does.
func (w *Workspace) ReadOutput(ctx context.Context, path string, maxBytes int) ([]byte, error) {
	read := sandbox.Command{Builtin: sandbox.ReadOutput, Args: []string{path, strconv.Itoa(maxBytes + 1)}}
	content, err := w.onOutput(ctx, read, maxBytes+1)
	if err == nil && len(content) > maxBytes {
		return nil, OutputError(fmt.Sprintf("it is larger than %d MiB", maxBytes>>20))
	}
	return content, err
}

func (w *Workspace) onOutput(ctx context.Context, command sandbox.Command, limit int) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, outputTimeout)
	defer cancel()
	output := &git.CappedBuffer{Limit: limit}
	exit, err := w.Run(ctx, command, output)
	if err == nil && exit.Code != 0 {
		return nil, OutputError(untrusted.Line(exit.Stderr+"\n"+exit.Limit, 300))
	}
	return output.Bytes, err
}
