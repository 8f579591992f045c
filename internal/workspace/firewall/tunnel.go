package firewall

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"slices"
	"time"
)

// tunnel is a connection that was opened with CONNECT, and is decrypted if it carries TLS. All its requests go to one
// origin.
type tunnel struct {
	net.Conn
	to origin
}

// openTunnel accepts a CONNECT to any host without contacting that host. The requests inside are checked instead,
// because clients show the response body of a refused request, but not that of a refused CONNECT.
func (n network) openTunnel(ctx context.Context, w http.ResponseWriter, req *http.Request, tunnels *tunnelListener) {
	to, err := parseOrigin("https", req.URL.Host)
	if err != nil {
		explain(w, req, n.refuseTunnel(to, err.Error()))
		return
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	inside, err := n.establishTunnel(bufferedConn{conn, buffered.Reader}, to)
	if err != nil {
		conn.Close()
		return
	}
	select {
	case tunnels.opened <- inside:
	case <-tunnels.closed:
		conn.Close()
	}
}

// methodPrefixes identify plain HTTP in a tunnel. Node's fetch uses CONNECT for http URLs too.
var methodPrefixes = []string{"GET", "HEA", "POS", "PUT", "PAT", "DEL", "OPT"}

// establishTunnel confirms a CONNECT, and then acts as the TLS server if the client starts a handshake.
func (n network) establishTunnel(conn bufferedConn, to origin) (*tunnel, error) {
	const tlsHandshakeRecord = 0x16
	if err := conn.SetDeadline(time.Now().Add(headerTimeout)); err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return nil, err
	}
	opening, err := conn.reader.Peek(3)
	switch {
	case err != nil:
		return nil, err
	case slices.Contains(methodPrefixes, string(opening)):
		return &tunnel{conn, origin{"http", to.host, to.port}}, conn.SetDeadline(time.Time{})
	case opening[0] != tlsHandshakeRecord:
		return nil, n.refuseTunnel(to, "only http and https can pass")
	}
	secured := tls.Server(conn, &tls.Config{
		NextProtos: []string{"http/1.1"}, SessionTicketsDisabled: true,
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if name, _ := normalHost(hello.ServerName); hello.ServerName != "" && name != to.host {
				return nil, n.refuseTunnel(to, "the TLS server name is not "+to.host)
			}
			return n.firewall.authority.leaf(to.host)
		},
	})
	return &tunnel{secured, to}, errors.Join(secured.Handshake(), conn.SetDeadline(time.Time{}))
}

func (n network) refuseTunnel(to origin, reason string) error {
	return &BlockedError{n.gate.report(http.MethodConnect, to, "", verdict{reason: reason})}
}

// bufferedConn keeps what the server read beyond the CONNECT request.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// tunnelListener hands tunnels back to the server as new connections.
type tunnelListener struct {
	addr   net.Addr
	opened chan net.Conn
	closed chan struct{}
}

func (l *tunnelListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.opened:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *tunnelListener) Addr() net.Addr { return l.addr }

// Close is called once, by the server.
func (l *tunnelListener) Close() error {
	close(l.closed)
	return nil
}
