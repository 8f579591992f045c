package mcp

import (
	"context"
	"io"
	"net"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/fault"
)

// serveInProcess connects to a built-in server through a pipe, so that the same limits apply as to any other server.
func serveInProcess(ctx context.Context, build func(context.Context) (*sdk.Server, error)) (io.ReadWriteCloser, error) {
	server, err := build(ctx)
	if err != nil {
		return nil, err
	}
	server.AddReceivingMiddleware(recoverHandlers)
	ours, theirs := net.Pipe()
	_, err = server.Connect(ctx, &sdk.IOTransport{Reader: theirs, Writer: theirs}, nil)
	return ours, err
}

// recoverHandlers turns a panic in a built-in server's handler into that request's error.
func recoverHandlers(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (result sdk.Result, err error) {
		err = fault.CatchPanic(func() (err error) {
			result, err = next(ctx, method, request)
			return err
		})
		return result, err
	}
}
