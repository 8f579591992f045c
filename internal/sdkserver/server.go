// Package sdkserver is the runtime that GitHub's Copilot SDKs talk to: their JSON-RPC protocol over the
// same agent as `handoff run`. There is no sandbox, and only what the client's handler allows may run.
package sdkserver

import (
	"bufio"
	"context"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"
)

// Server holds the sessions that are open in this process.
type Server struct {
	Version string
	// Dir is the default working directory, absolute and without symlinks. StoreDir holds the sessions' logs.
	Dir, StoreDir string
	// Token, if set, is required in each client's connect request.
	Token string
	// SecretVariables names environment variables to hide from commands, in addition to those whose names
	// look like credentials.
	SecretVariables []string
	// IdleTimeout, if it is set, closes a session that nothing has used for that long.
	IdleTimeout time.Duration

	mu   sync.Mutex
	open map[string]*session
}

// Serve answers one client until it leaves or ctx ends, and then closes its sessions.
func (s *Server) Serve(ctx context.Context, stream io.ReadWriteCloser) {
	c := &connection{server: s, authenticated: s.Token == ""}
	rpc := jsonrpc2.NewConn(ctx, jsonrpc2.NewBufferedStream(stream, jsonrpc2.VSCodeObjectCodec{}), c)
	<-rpc.DisconnectNotify()
	c.closeSessions()
	c.waiting.Wait()
}

// Listen serves each client of a listener until ctx ends.
func (s *Server) Listen(ctx context.Context, listener net.Listener) error {
	var clients sync.WaitGroup
	defer clients.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		socket, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		clients.Go(func() { s.serveSocket(ctx, socket) })
	}
}

// serveSocket serves one socket, unless it speaks HTTP. HTTP's framing is so close to the protocol's that a web page
// could otherwise post a request to this port.
func (s *Server) serveSocket(ctx context.Context, socket net.Conn) {
	defer socket.Close()
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	if s.Token == "" && KnowsPeers && !isOwnUser(addressOf(socket.RemoteAddr()), addressOf(socket.LocalAddr())) {
		return // A client can run any command, so another user needs the token.
	}
	const firstHeader = "Content-"
	reader := bufio.NewReader(socket)
	if start, _ := reader.Peek(len(firstHeader)); strings.EqualFold(string(start), firstHeader) {
		s.Serve(ctx, Stream{reader, socket})
	}
}

// Stream joins the two directions of a connection.
type Stream struct {
	io.Reader
	io.WriteCloser
}

// find returns the open session with an ID, or nil.
func (s *Server) find(id string) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open[id]
}

func (s *Server) openSessions() []*session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.open))
}

func (s *Server) add(opened *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[string]*session{}
	}
	s.open[opened.id] = opened
}

func (s *Server) remove(closed *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open[closed.id] == closed {
		delete(s.open, closed.id)
	}
}
