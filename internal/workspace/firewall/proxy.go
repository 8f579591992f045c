package firewall

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// These limit the worker's resources that one sandbox can use.
const (
	maxConnections = 512
	maxHeaderBytes = 64 << 10
	headerTimeout  = 30 * time.Second
	idleTimeout    = 90 * time.Second
)

// silent keeps a sandbox from writing to the worker's log.
var silent = log.New(io.Discard, "", 0)

// network implements sandbox.Network.
type network struct {
	firewall *Firewall
	gate     gate
	// local, if set, answers requests for the proxy's own address. They never leave the worker, so no policy applies.
	local http.Handler
}

func (n network) WithLocal(local http.Handler) sandbox.Network {
	n.local = local
	return n
}

func (n network) Serve(listener net.Listener) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	tunnels := &tunnelListener{addr: listener.Addr(), opened: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if inside, ok := req.Context().Value(connKey{}).(*tunnel); ok {
				req.URL.Scheme = inside.to.scheme
				req.URL.Host = inside.to.authority()
			} else if req.Method == http.MethodConnect {
				n.openTunnel(ctx, w, req, tunnels)
				return
			}
			if n.local != nil && req.Host == sandbox.ProxyAddress {
				n.local.ServeHTTP(w, req)
				return
			}
			n.forward(w, req)
		}),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, conn)
		},
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes, ErrorLog: silent,
	}
	defer server.Close()
	// Each Serve returns an error when its listener is closed, which is the normal way to stop.
	go func() { _ = server.Serve(tunnels) }()
	_ = server.Serve(netutil.LimitListener(listener, maxConnections))
}

type connKey struct{}

func (n network) forward(w http.ResponseWriter, req *http.Request) {
	// After any other upgrade, such as h2c, later requests would pass through unchecked.
	if !strings.EqualFold(req.Header.Get("Upgrade"), "websocket") {
		req.Header.Del("Upgrade")
	}
	proxy := httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		Transport:     n.gate,
		FlushInterval: 50 * time.Millisecond,
		ErrorLog:      silent,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { explain(w, req, err) },
	}
	proxy.ServeHTTP(w, req)
}

// explain answers a request that was blocked or failed. The text is meant for the model, which sees it in a command's
// output.
func explain(w http.ResponseWriter, req *http.Request, err error) {
	blocked, ok := errors.AsType[*BlockedError](err)
	if !ok {
		http.Error(w, fmt.Sprintf("Handoff's firewall could not reach %s: %v", req.URL.Host, err),
			http.StatusBadGateway)
		return
	}
	// Many clients read no response until they have sent the whole body.
	if req.Header.Get("Expect") == "" {
		const maxDiscarded = 64 << 20
		_, _ = io.CopyN(io.Discard, req.Body, maxDiscarded)
	}
	text := "Blocked by Handoff's firewall: " + blocked.Request.Reason + ".\n" +
		"Trying again will not help. Go on without it, or say in your answer that you need it."
	if rule := blocked.Request.Suggestion; rule != "" {
		text += "\nAn admin can allow it with the rule " + rule
	}
	http.Error(w, text, http.StatusForbidden)
}
