package firewall

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/http/httpproxy"

	"github.com/handoff/handoff/internal/workspace/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

const publicAddress, privateAddress = "203.0.113.7", "10.9.8.7"

// internet is a fake network. Every dial goes to one of the test's loopback servers, chosen by the port alone.
type internet struct {
	t        testing.TB
	firewall *Firewall
	roots    *x509.CertPool
	servers  map[string]string

	mu              sync.Mutex
	names           map[string][]string
	resolved, dials []string
	records         []Request
}

func echo(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	fmt.Fprintf(w, "served %s %s%s %s", req.Method, req.Host, req.RequestURI, body)
}

func newInternet(t testing.TB, handler http.HandlerFunc, proxy httpproxy.Config) *internet {
	issuer, err := newAuthority()
	require.NoError(t, err)
	plain := httptest.NewServer(handler)
	secure := httptest.NewUnstartedServer(handler)
	secure.EnableHTTP2 = true
	secure.TLS = &tls.Config{
		NextProtos: []string{"h2", "http/1.1"},
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			return issuer.leaf(hello.ServerName)
		},
	}
	secure.StartTLS()
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	n := &internet{
		t: t, roots: x509.NewCertPool(), names: map[string][]string{"intranet.test": {privateAddress}},
		servers: map[string]string{"80": plain.Listener.Addr().String(), "443": secure.Listener.Addr().String()},
	}
	n.roots.AddCert(issuer.certificate)
	n.firewall, err = New(Options{Dir: t.TempDir(), Resolver: n, Dialer: n, RootCAs: n.roots, Proxy: &proxy})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, n.firewall.Close()) })
	return n
}

func (n *internet) LookupNetIP(_ context.Context, _, host string) (addresses []netip.Addr, _ error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.resolved = append(n.resolved, host)
	answers, ok := n.names[host]
	if !ok {
		answers = []string{publicAddress}
	}
	for _, answer := range answers {
		addresses = append(addresses, netip.MustParseAddr(answer))
	}
	return addresses, nil
}

func (n *internet) DialContext(_ context.Context, _, address string) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dials = append(n.dials, address)
	_, port, _ := net.SplitHostPort(address)
	return net.Dial("tcp", n.servers[port])
}

func (n *internet) record(request Request) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.records = append(n.records, request)
}

func (n *internet) blocked() []Request {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(n.records), func(r Request) bool { return r.Allowed })
}

// serve returns the proxy's listener, and a transport that uses it as a sandbox would.
func (n *internet) serve(policy Policy) (net.Listener, *http.Transport) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(n.t, err)
	n.t.Cleanup(func() { listener.Close() })
	go n.firewall.Network(policy, n.record).Serve(listener)
	roots := x509.NewCertPool()
	roots.AddCert(n.firewall.authority.certificate)
	return listener, &http.Transport{
		Proxy:           http.ProxyURL(&url.URL{Scheme: "http", Host: listener.Addr().String()}),
		TLSClientConfig: &tls.Config{RootCAs: roots},
	}
}

func (n *internet) sandboxed(policy Policy) *http.Client {
	_, transport := n.serve(policy)
	return &http.Client{Transport: transport}
}

// send takes headers as "Name: value", and returns the answer's body or the error's text.
func send(t testing.TB, client *http.Client, method, address, body string, headers ...string) string {
	req, err := http.NewRequest(method, address, strings.NewReader(body))
	require.NoError(t, err)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	req.Host = req.Header.Get("Host")
	response, err := client.Do(req)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(answer)
}

func rules(t testing.TB, texts ...string) (parsed []Rule) {
	for _, text := range texts {
		rule, err := ParseRule(text)
		require.NoError(t, err)
		parsed = append(parsed, rule)
	}
	return parsed
}
