package mcp

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxServerRequests = 16

var errHungUp = errors.New("it closed the connection")

// guardedTransport reports why a stream ended. It also keeps a server's notifications from the SDK and limits its
// requests, so that they cannot pile up in the SDK's queue.
type guardedTransport struct {
	sdk.Transport
	owner *connection
}

// Connect implements [sdk.Transport].
func (t guardedTransport) Connect(ctx context.Context) (sdk.Connection, error) {
	inner, err := t.Transport.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &guardedStream{Connection: inner, owner: t.owner}, nil
}

type guardedStream struct {
	sdk.Connection
	owner      *connection
	unanswered atomic.Int32
}

func (g *guardedStream) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		message, err := g.Connection.Read(ctx)
		if errors.Is(err, io.EOF) {
			err = errHungUp
		}
		if err != nil {
			g.owner.fail(err)
			return nil, err
		}
		request, isRequest := message.(*jsonrpc.Request)
		if !isRequest {
			return message, nil
		}
		if request.Method == "notifications/tools/list_changed" {
			g.owner.toolsChanged()
		}
		if request.IsCall() && g.unanswered.Load() < maxServerRequests {
			g.unanswered.Add(1)
			return message, nil
		}
	}
}

func (g *guardedStream) Write(ctx context.Context, message jsonrpc.Message) error {
	if _, isResponse := message.(*jsonrpc.Response); isResponse {
		defer g.unanswered.Add(-1)
	}
	return g.Connection.Write(ctx, message)
}
