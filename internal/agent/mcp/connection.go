package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/fault"
)

const (
	maxMessageBytes = 16 << 20
	maxTimeouts     = 2           // After this many timeouts in a row, the server is considered stuck.
	closeTimeout    = time.Second // How long to wait while telling a server that the session is over.
)

var (
	errTooLarge = fmt.Errorf("it sent a message of more than %d MiB", maxMessageBytes>>20)
	// protocolVersions are tried in order. The SDK's default, "", comes last because it opens with a probe that older
	// servers may ignore or crash on.
	protocolVersions = []string{"2025-11-25", ""}
)

// connection is one session with a server, and for a local server one process.
type connection struct {
	spec     Spec
	clean    func(string) string
	lifetime context.Context
	end      context.CancelCauseFunc
	session  *sdk.ClientSession
	stream   io.Closer // Nil for a remote server.
	stderr   tail
	// toolsChanged is called when the server's list of tools may have changed.
	toolsChanged func()

	// broken holds the first failure. Setting it does not cancel lifetime, so an answer sent just before a
	// crash still arrives.
	broken   atomic.Pointer[error]
	timeouts atomic.Int32
}

func newConnection(ctx context.Context, spec Spec, clean func(string) string) *connection {
	c := &connection{spec: spec, clean: clean}
	c.lifetime, c.end = context.WithCancelCause(ctx)
	return c
}

// fail marks the connection as broken. Only the first reason is kept.
func (c *connection) fail(reason error) { c.broken.CompareAndSwap(nil, &reason) }

func (c *connection) failure() error {
	if reason := c.broken.Load(); reason != nil {
		return *reason
	}
	return context.Cause(c.lifetime)
}

// recoverFromSDK turns a panic into an error. The SDK can panic while decoding a server's malformed reply,
// which must not end the worker.
func recoverFromSDK(err *error) {
	if recover() != nil {
		*err = errors.New("its reply is malformed")
	}
}

// open connects with one version of the protocol, and then runs then on the new connection.
func (c *connection) open(
	ctx context.Context, version string, then func(context.Context, *connection) error,
) (err error) {
	defer recoverFromSDK(&err)
	defer context.AfterFunc(ctx, func() { c.end(context.Cause(ctx)) })()
	transport, err := c.transport()
	if err != nil {
		return err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "handoff", Version: "1"},
		&sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	c.session, err = client.Connect(c.lifetime, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		return err
	}
	go func() {
		err := fault.CatchPanic(c.session.Wait)
		if err == nil {
			err = errHungUp
		}
		c.fail(err)
	}()
	return then(c.lifetime, c)
}

func (c *connection) transport() (sdk.Transport, error) {
	var stream io.ReadWriteCloser
	var err error
	switch {
	case c.spec.isRemote():
		return c.remoteTransport()
	case c.spec.InProcess != nil:
		stream, err = serveInProcess(c.lifetime, c.spec.InProcess)
	case c.spec.Spawn != nil:
		stream, err = c.spec.Spawn(c.lifetime, processOf(c.spec.Config), &c.stderr)
	default:
		err = errors.New("there is nowhere to run it")
	}
	if err != nil {
		return nil, err
	}
	lines := newLineStream(stream)
	c.stream = lines
	return guardedTransport{lines, c}, nil
}

func hasCode(err error, code int64) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && refusal.Code == code
}

func refusesVersion(err error) bool {
	return hasCode(err, jsonrpc.CodeMethodNotFound) || hasCode(err, sdk.CodeUnsupportedProtocolVersion)
}

func (c *connection) call(
	ctx context.Context, limit time.Duration, params *sdk.CallToolParams,
) (answer *sdk.CallToolResult, err error) {
	defer recoverFromSDK(&err)
	late := fmt.Errorf("it gave no answer within %s, and may still be working", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	defer context.AfterFunc(c.lifetime, cancel)()
	answer, err = c.session.CallTool(ctx, params)
	switch {
	case err == nil:
		c.timeouts.Store(0)
		return answer, nil
	case errors.Is(context.Cause(ctx), late):
		if c.timeouts.Add(1) >= maxTimeouts {
			c.fail(late)
		}
		return nil, late
	case errors.Is(err, sdk.ErrConnectionClosed):
		c.fail(err)
	}
	if failure := c.failure(); failure != nil { // It says more than the SDK's error does.
		return nil, failure
	}
	return nil, err
}

func (c *connection) close() {
	c.end(errClosed)
	if c.stream != nil {
		_ = c.stream.Close()
	}
	if c.session == nil {
		return
	}
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_ = fault.CatchPanic(c.session.Close)
	}()
	select {
	case <-closed:
	case <-time.After(closeTimeout):
	}
}
