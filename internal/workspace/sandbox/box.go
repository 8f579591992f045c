package sandbox

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/handoff/handoff/internal/workspace/limits"
)

// ErrExited means that the sandbox ended while it was in use.
var ErrExited = errors.New("the sandbox exited")

// Box is a running sandbox. It is safe for concurrent use.
type Box struct {
	cmd    *exec.Cmd
	share  *limits.Share
	stdin  io.WriteCloser
	outbox chan request
	lastID atomic.Uint64
	// calls maps a request's ID to its *call.
	calls sync.Map

	exited  chan struct{}
	exitErr error
}

// call is a request that waits for its replies. abandoned is closed when the caller stops waiting.
type call struct {
	replies   chan reply
	abandoned chan struct{}
}

// connect starts the executor's process, and the goroutines that talk to it.
func connect(cmd *exec.Cmd, share *limits.Share) (*Box, error) {
	stderr := NewTail(2 << 10)
	cmd.Stderr = stderr
	cmd.WaitDelay = time.Second
	// With its own process group, the sandbox does not get Ctrl-C. Only the worker does, and shuts down cleanly.
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr.Setpgid = true
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	exited, err := share.Start(cmd, []string{programPath, ExecutorCommand})
	if err != nil {
		return nil, err
	}
	b := &Box{cmd: cmd, share: share, stdin: stdin, outbox: make(chan request, 64), exited: make(chan struct{})}
	go b.sendRequests()
	go func() {
		err := b.routeReplies(stdout)
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		exited()
		cause := cmp.Or(strings.TrimSpace(stderr.String()), cmd.ProcessState.String())
		b.exitErr = errors.Join(fmt.Errorf("%w: %s", ErrExited, cause), err)
		close(b.exited)
	}()
	return b, nil
}

// sendRequests writes requests on its own goroutine, so that an executor that stops reading blocks no caller.
func (b *Box) sendRequests() {
	for {
		select {
		case req := <-b.outbox:
			line, _ := json.Marshal(req)
			_, _ = fmt.Fprintf(b.stdin, "%s\n", line) // If the pipe is broken, routeReplies reports the exit.
		case <-b.exited:
			return
		}
	}
}

func (b *Box) routeReplies(stdout io.Reader) error {
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxReplyLine)
	for lines.Scan() {
		var message reply
		if err := json.Unmarshal(lines.Bytes(), &message); err != nil {
			return fmt.Errorf("reading the executor's reply: %w", err)
		}
		if waiting, ok := b.calls.Load(message.ID); ok {
			select {
			case waiting.(*call).replies <- message:
			case <-waiting.(*call).abandoned:
			}
		}
	}
	return lines.Err()
}

// Run runs a command to its end. A failed write to output cancels it.
func (b *Box) Run(ctx context.Context, command Command, output io.Writer) (exit Exit, err error) {
	breaches := b.share.Breaches()
	err = b.exchange(ctx, request{ID: b.lastID.Add(1), Command: &command}, nil, output, &exit)
	if exit.Code != 0 || errors.Is(err, ErrExited) {
		exit.Limit = breaches.Take()
	}
	return exit, err
}

// Call passes a tool call to the executor's Tools, and decodes its answer into result.
func (b *Box) Call(ctx context.Context, toolCall any, output io.Writer, result any) error {
	encoded, err := json.Marshal(toolCall)
	if err != nil {
		return err
	}
	return b.exchange(ctx, request{ID: b.lastID.Add(1), Call: encoded}, nil, output, result)
}

// exchange sends a request, copies its output and decodes its result. If sent is not nil, it is closed once the
// request is queued, so that later input cannot overtake the request.
func (b *Box) exchange(ctx context.Context, req request, sent chan struct{}, output io.Writer, result any) error {
	waiting := &call{replies: make(chan reply), abandoned: make(chan struct{})}
	b.calls.Store(req.ID, waiting)
	defer b.calls.Delete(req.ID)
	defer close(waiting.abandoned)

	outbox := b.outbox
	for {
		select {
		case outbox <- req:
			outbox = nil // Send only once.
			if sent != nil {
				close(sent)
			}
		case <-b.exited:
			return b.exitErr
		case <-ctx.Done():
			b.cancel(req.ID)
			return context.Cause(ctx)
		case message := <-waiting.replies:
			if message.Error != "" {
				return fmt.Errorf("in the sandbox: %s", message.Error)
			}
			if message.Done {
				return json.Unmarshal(message.Result, result)
			}
			if _, err := output.Write(message.Output); err != nil {
				b.cancel(req.ID)
				return err
			}
		}
	}
}

func (b *Box) cancel(id uint64) {
	select {
	case b.outbox <- request{ID: id}:
	default: // The executor has stopped reading; Close will end it.
	}
}

// Exited reports whether the sandbox has ended.
func (b *Box) Exited() bool {
	select {
	case <-b.exited:
		return true
	default:
		return false
	}
}

// Close ends the sandbox and every process in it.
func (b *Box) Close() {
	// Closing standard input asks the executor to exit. It gets a second before it is killed, because with no sandbox
	// only the executor can end the commands that it started.
	_ = b.stdin.Close()
	kill := time.AfterFunc(time.Second, func() { _ = b.cmd.Process.Kill() })
	defer kill.Stop()
	<-b.exited
}
