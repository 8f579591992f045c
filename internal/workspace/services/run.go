package services

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/workspace/limits"
	"github.com/handoff/handoff/internal/workspace/sandbox"
)

const (
	keptLog = 4 << 10
	// A service is asked whether it is ready often at first, and less often the longer it takes.
	firstPause, longestPause = 20 * time.Millisecond, time.Second
)

// errDiscarded ends a run whose data nobody needs, so that it need not stop cleanly.
var errDiscarded = errors.New("the service is discarded")

// run is one life of a service's container.
type run struct {
	service Service
	lan     *sandbox.LAN
	host    *sandbox.Host
	share   *limits.Share
	log     *sandbox.Tail
	stop    context.CancelCauseFunc

	// settled is closed when the service is ready, or when failure says why it never will be.
	settled chan struct{}
	failure error
	// ended is closed when the container is gone. Before that, exit says how its program ended.
	ended chan struct{}
	exit  error
	// wasReset, which is also set before that, means that the service has lost what it wrote.
	wasReset bool
}

// live runs the service in box until it exits or ctx ends.
func (r *run) live(ctx context.Context, box *sandbox.Box) {
	process := box.Start(r.service.command(r.service.program()), io.Discard)
	defer process.Close()
	running, exited := context.WithCancelCause(context.Background())
	go func() {
		_, err := io.Copy(r.log, process)
		exited(err)
	}()
	alive, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	context.AfterFunc(running, func() { cancel(context.Cause(running)) })

	r.failure = r.becomeReady(alive, box)
	if r.failure != nil && running.Err() != nil {
		r.failure = context.Cause(running)
	}
	if r.failure != nil {
		r.failure = r.explain(r.failure)
	}
	close(r.settled)
	if r.failure == nil {
		<-alive.Done()
	}
	if running.Err() == nil && !errors.Is(context.Cause(ctx), errDiscarded) {
		_, _ = process.Write([]byte{0}) // This sends the stop signal, unless the process has just ended.
		select {
		case <-running.Done():
		case <-time.After(r.service.stopTimeout()):
		}
	}
	r.exit = r.explain(context.Cause(running))
}

// explain names the limit, if one is why the service's program has ended.
func (r *run) explain(exit error) error {
	ending := r.share.Ending()
	if errors.Is(exit, sandbox.ErrKilled) || errors.Is(exit, sandbox.ErrExited) {
		ending = r.share.WhyKilled()
	}
	if ending.Limit == "" {
		return exit
	}
	return errors.New("it was ended, because " + ending.Limit)
}

// dataNotice returns a sentence, after a space, if an ended run has lost its data.
func (r *run) dataNotice() string {
	if !r.wasReset {
		return ""
	}
	return " To free the space, its data was reset: all that it stored since the setup steps is gone."
}

// becomeReady waits for a port as well as for the health check. The images of databases first start a private server
// to create their data, and that one passes the usual checks too.
func (r *run) becomeReady(ctx context.Context, box *sandbox.Box) error {
	check := r.service.healthCheck()
	started := time.Now()
	for {
		isLastTry := time.Since(started) >= check.patience
		if isLastTry || r.isListening(ctx) {
			err := r.checkHealth(ctx, box, check)
			if err == nil || isLastTry {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(max(time.Since(started)/10, firstPause), longestPause)):
		}
	}
}

func (r *run) isListening(ctx context.Context) bool {
	ports := r.service.listensOn()
	return len(ports) == 0 || slices.ContainsFunc(ports, func(port int) bool {
		conn, err := r.lan.Dial(ctx, r.host, port)
		if err == nil {
			conn.Close()
		}
		return err == nil
	})
}

func (r *run) checkHealth(ctx context.Context, box *sandbox.Box, check healthCheck) error {
	if len(check.args) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, check.timeout, fmt.Errorf("it took more than %v", check.timeout))
	defer cancel()
	output := sandbox.NewTail(500)
	exit, err := box.Run(ctx, r.service.command(check.args), output)
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("it ended with exit code %d and printed %q", exit.Code, output.String())
	}
	if err != nil {
		return fmt.Errorf("its health check did not pass within %v: %w", check.patience, err)
	}
	return nil
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
