package sdkserver

import (
	"net"
	"testing"

	"github.com/sourcegraph/jsonrpc2"
	"github.com/stretchr/testify/assert"
)

func TestAPanicInARequestIsThatRequestsError(t *testing.T) {
	open := func(pipe net.Conn, handler jsonrpc2.Handler) *jsonrpc2.Conn {
		conn := jsonrpc2.NewConn(t.Context(), jsonrpc2.NewBufferedStream(pipe, jsonrpc2.VSCodeObjectCodec{}), handler)
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	serverEnd, clientEnd := net.Pipe()
	open(serverEnd, &connection{authenticated: true}) // It has no Server, so most methods panic.
	client := open(clientEnd, nil)

	assert.ErrorContains(t, client.Call(t.Context(), "status.get", nil, nil), "internal error")
	assert.ErrorContains(t, client.Call(t.Context(), "runtime.shutdown", nil, nil), "internal error",
		"this method runs on a goroutine of its own")
	assert.NoError(t, client.Call(t.Context(), "ping", nil, nil))
}
