package mcp

import (
	"cmp"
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
	maxTimeouts     = 2           // In a row. Then the server is taken to be stuck.
	farewellLimit   = time.Second // For telling a server that the session is over.
)

var (
	errTooLarge = fmt.Errorf("it sent a message of more than %d MiB", maxMessageBytes>>20)
	// The SDK's default, the empty version, opens with a probe that older servers may ignore or die of.
	protocolVersions = []string{"2025-11-25", ""}
)

// connection is one session with a server, and for a local server one process.
type connection struct {
	spec    Spec
	clean   func(string) string
	life    context.Context
	end     context.CancelCauseFunc
	session *sdk.ClientSession
	stream  io.Closer // Nil for a remote server.
	stderr  tail

	// broken is apart from life, so that an answer sent just before a crash still arrives.
	broken   atomic.Pointer[error]
	timeouts atomic.Int32
}

func newConnection(ctx context.Context, spec Spec, clean func(string) string) *connection {
	c := &connection{spec: spec, clean: clean}
	c.life, c.end = context.WithCancelCause(ctx)
	return c
}

// fail records the first reason why the connection is of no more use.
func (c *connection) fail(reason error) { c.broken.CompareAndSwap(nil, &reason) }

func (c *connection) failure() error {
	if reason := c.broken.Load(); reason != nil {
		return *reason
	}
	return context.Cause(c.life)
}

// surviveSDK turns a panic into an error. The SDK decodes what a server sends, and that must not take a worker down.
func surviveSDK(err *error) {
	if recover() != nil {
		*err = errors.New("its reply is malformed")
	}
}

func (c *connection) open(
	ctx context.Context, version string, then func(context.Context, *connection) error,
) (err error) {
	defer surviveSDK(&err)
	defer context.AfterFunc(ctx, func() { c.end(context.Cause(ctx)) })()
	transport, err := c.transport()
	if err != nil {
		return err
	}
	client := sdk.NewClient(&sdk.Implementation{Name: "handoff", Version: "1"},
		&sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	c.session, err = client.Connect(c.life, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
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
	return then(c.life, c)
}

func (c *connection) transport() (sdk.Transport, error) {
	var stream io.ReadWriteCloser
	var err error
	switch {
	case c.spec.isRemote():
		return c.remoteTransport()
	case c.spec.InProcess != nil:
		stream, err = serveInProcess(c.life, c.spec.InProcess)
	case c.spec.Spawn != nil:
		stream, err = c.spec.Spawn(c.life, processOf(c.spec.Config), &c.stderr)
	default:
		err = errors.New("there is nowhere to run it")
	}
	if err != nil {
		return nil, err
	}
	lines := newLineStream(stream)
	c.stream = lines
	return guardedTransport{lines, c.fail}, nil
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
	defer surviveSDK(&err)
	late := fmt.Errorf("it gave no answer within %s, and may still be working", limit)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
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
	return nil, cmp.Or(c.failure(), err)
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
	case <-time.After(farewellLimit):
	}
}
