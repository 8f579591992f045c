package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
)

// ErrKilled means that a signal ended a Process.
var ErrKilled = errors.New("the process was killed by a signal")

// Process is a command that runs until Close. Reads get its standard output, and writes go to its standard input.
type Process struct {
	*io.PipeReader
	box    *Box
	id     uint64
	sent   chan struct{}
	ended  chan struct{}
	cancel context.CancelFunc
}

// Start starts a process. When it ends, stderr gets the last of its standard error, and Read says how it ended.
func (b *Box) Start(command Command, stderr io.Writer) *Process {
	ctx, cancel := context.WithCancel(context.Background())
	reader, writer := io.Pipe()
	p := &Process{
		PipeReader: reader,
		box:        b,
		id:         b.lastID.Add(1),
		sent:       make(chan struct{}),
		ended:      make(chan struct{}),
		cancel:     cancel,
	}
	command.Interactive = true
	command.MayLeaveProcesses = true
	go func() {
		defer close(p.ended)
		var exit Exit
		err := b.exchange(ctx, request{ID: p.id, Command: &command}, p.sent, writer, &exit)
		if err == nil {
			_, _ = io.WriteString(stderr, exit.Stderr)
			err = fmt.Errorf("the process ended (exit code %d)", exit.Code)
			if exit.Code < 0 {
				err = ErrKilled
			}
		}
		writer.CloseWithError(err)
	}()
	return p
}

func (p *Process) Write(input []byte) (int, error) {
	if len(input) == 0 { // A request with no input would cancel the command.
		return 0, nil
	}
	select {
	case <-p.sent:
	case <-p.ended:
	}
	select {
	case p.box.outbox <- request{ID: p.id, Input: bytes.Clone(input)}:
		return len(input), nil
	case <-p.ended:
		return 0, io.ErrClosedPipe
	}
}

// Close kills the process and its group.
func (p *Process) Close() error {
	p.cancel()
	err := p.PipeReader.Close()
	<-p.ended
	return err
}
