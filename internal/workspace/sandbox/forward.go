package sandbox

import (
	"context"
	"errors"
	"io"
	"net"
	"time"
)

// maxForwarded limits the connections that the worker relays for one listener. Further ones wait.
const maxForwarded = 1024

// forward relays each of a listener's connections to one that dial makes, until the sandbox exits.
func forward(box *Box, listener net.Listener, dial func(context.Context) (net.Conn, error)) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	slots := make(chan struct{}, maxForwarded)
	for {
		select {
		case slots <- struct{}{}:
		case <-box.exited:
			return
		}
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // The worker is short of descriptors for now.
			<-slots
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go func() {
			defer func() { <-slots }()
			defer client.Close()
			server, err := dial(ctx)
			if err == nil {
				splice(ctx, client.(*net.TCPConn), server.(*net.TCPConn))
			}
		}()
	}
}

// splice copies in both directions. One side may finish writing and still read the answer.
func splice(ctx context.Context, client, server *net.TCPConn) {
	closeBoth := func() {
		client.Close()
		server.Close()
	}
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	copyAll := func(to, from *net.TCPConn) {
		if _, err := io.Copy(to, from); err != nil {
			closeBoth()
		}
		_ = to.CloseWrite()
	}
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		copyAll(server, client)
	}()
	copyAll(client, server)
	<-sent
}
