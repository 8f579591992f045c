package firewall

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/http/httpproxy"
)

func TestTheServerNameMustBeTheTunnels(t *testing.T) {
	n := newInternet(t, echo, httpproxy.Config{})
	_, transport := n.serve(Policy{Open: true})
	transport.TLSClientConfig.ServerName = "other.test"
	require.Contains(t, send(t, &http.Client{Transport: transport}, "GET", "https://a.test/", ""), "tls")
	require.Equal(t, "the TLS server name is not a.test", n.blocked()[0].Reason)
}

func TestWhatATunnelCarries(t *testing.T) {
	n := newInternet(t, func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintf(w, "upgrade=%q", req.Header.Get("Upgrade"))
	}, httpproxy.Config{})
	listener, _ := n.serve(Policy{Recommended: true, Rules: rules(t, "a.test")})
	through := func(host, text string) string {
		conn, err := net.Dial("tcp", listener.Addr().String())
		require.NoError(t, err)
		defer conn.Close()
		fmt.Fprintf(conn, "CONNECT %s:80 HTTP/1.1\r\nHost: %[1]s\r\n\r\n%s", host, text)
		answer, _ := io.ReadAll(conn)
		return string(answer)
	}
	const upgrade = "GET / HTTP/1.1\r\nHost: %s\r\nConnection: close, upgrade\r\nUpgrade: %s\r\n\r\n"
	require.Contains(t, through("a.test", fmt.Sprintf(upgrade, "a.test", "websocket")), `upgrade="websocket"`)
	require.Contains(t, through("a.test", fmt.Sprintf(upgrade, "a.test", "h2c")), `upgrade=""`)
	require.Contains(t, through("pypi.org", fmt.Sprintf(upgrade, "pypi.org", "websocket")), "a protocol upgrade")
	through("a.test", "SSH-2.0-client\r\n")
	require.Equal(t, "only http and https can pass", n.blocked()[1].Reason)
}

func TestAnswersStreamUntilTheSandboxEnds(t *testing.T) {
	ended := make(chan struct{})
	n := newInternet(t, func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintln(w, "first")
		w.(http.Flusher).Flush()
		<-req.Context().Done()
		close(ended)
	}, httpproxy.Config{})
	listener, transport := n.serve(Policy{Open: true})
	response, err := (&http.Client{Transport: transport}).Get("https://a.test/")
	require.NoError(t, err)
	defer response.Body.Close()
	line, _ := bufio.NewReader(response.Body).ReadString('\n')
	require.Equal(t, "first\n", line)
	listener.Close()
	<-ended
}

func TestACompanyProxyIsChained(t *testing.T) {
	n := newInternet(t, echo, httpproxy.Config{HTTPSProxy: "http://u:p@intranet.test:3128", NoProxy: "direct.test"})
	asked := make(chan string, 10)
	company := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		asked <- req.Host + " " + req.Header.Get("Proxy-Authorization")
		far, err := net.Dial("tcp", n.servers["443"])
		require.NoError(t, err)
		defer far.Close()
		near, _, err := http.NewResponseController(w).Hijack()
		require.NoError(t, err)
		defer near.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	defer company.Close()
	n.servers["3128"] = company.Listener.Addr().String()
	n.names["unresolved.test"] = nil
	n.names["wiki"] = nil

	client := n.sandboxed(Policy{Open: true})
	for _, host := range []string{"a.test", "unresolved.test"} {
		require.Contains(t, send(t, client, "GET", "https://"+host, ""), "served")
		require.Equal(t, host+":443 Basic dTpw", <-asked)
	}
	require.Contains(t, send(t, client, "GET", "https://direct.test", ""), "served")
	require.Contains(t, send(t, client, "GET", "https://intranet.test", ""), "not a public address")
	require.Contains(t, send(t, client, "GET", "https://wiki", ""), "not a public address")
	require.Empty(t, asked)
}

func BenchmarkNew(b *testing.B) {
	dir := b.TempDir()
	for b.Loop() {
		_, err := New(Options{Dir: dir})
		require.NoError(b, err)
	}
}

func BenchmarkFetch(b *testing.B) {
	for _, c := range []struct {
		name      string
		size      int
		reconnect bool
	}{{"small", 100, false}, {"reconnect", 100, true}, {"large", 32 << 20, false}} {
		body := make([]byte, c.size)
		n := newInternet(b, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }, httpproxy.Config{})
		_, proxied := n.serve(Policy{Recommended: true})
		direct := proxied.Clone()
		direct.Proxy = nil
		direct.DialContext = n.DialContext
		direct.TLSClientConfig.RootCAs = n.roots
		for route, transport := range map[string]*http.Transport{"direct": direct, "proxied": proxied} {
			transport.DisableKeepAlives = c.reconnect
			b.Run(c.name+"/"+route, func(b *testing.B) {
				b.SetBytes(int64(c.size))
				for b.Loop() {
					response, err := (&http.Client{Transport: transport}).Get("https://pypi.org/")
					require.NoError(b, err)
					size, _ := io.Copy(io.Discard, response.Body)
					response.Body.Close()
					require.EqualValues(b, c.size, size)
				}
			})
		}
	}
}
