package mcp

import (
	"context"
	"io"
	"net"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/fault"
)

// serveInProcess puts a server behind a pipe, so that it has the same limits as any other.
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

func recoverHandlers(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (result sdk.Result, err error) {
		err = fault.CatchPanic(func() (err error) {
			result, err = next(ctx, method, request)
			return err
		})
		return result, err
	}
}
