package firewall

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"
)

// upstream forwards allowed requests. Public, private and proxied connections have separate pools, so that a
// connection to a private address is never reused for a request that may not go there.
type upstream struct {
	guard                    guard
	public, private, proxied *http.Transport
	companyProxy             func(*url.URL) (*url.URL, error)
	looksPrivate             hostCache[bool]
}

func newUpstream(options Options) *upstream {
	u := &upstream{
		guard: guard{
			cmp.Or[Resolver](options.Resolver, net.DefaultResolver),
			cmp.Or[Dialer](options.Dialer, &net.Dialer{}),
		},
		companyProxy: cmp.Or(options.Proxy, httpproxy.FromEnvironment()).ProxyFunc(),
		looksPrivate: hostCache[bool]{lifetime: time.Minute},
	}
	pool := func(mayBePrivate bool) *http.Transport {
		return &http.Transport{
			DialContext:         u.guard.dial(mayBePrivate),
			TLSClientConfig:     &tls.Config{RootCAs: options.RootCAs},
			TLSHandshakeTimeout: 30 * time.Second,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
			DisableCompression:  true,
			MaxIdleConns:        256,
			MaxIdleConnsPerHost: 32,
			IdleConnTimeout:     time.Minute,
		}
	}
	u.public = pool(false)
	u.private = pool(true)
	u.proxied = pool(true)
	u.proxied.Proxy = func(req *http.Request) (*url.URL, error) { return u.companyProxy(req.URL) }
	return u
}

func (u *upstream) send(req *http.Request, mayBePrivate bool) (*http.Response, error) {
	pool, err := u.poolFor(req, mayBePrivate)
	if err != nil {
		closeBody(req)
		return nil, err
	}
	return pool.RoundTrip(req)
}

func (u *upstream) poolFor(req *http.Request, mayBePrivate bool) (*http.Transport, error) {
	proxy, err := u.companyProxy(req.URL)
	switch {
	case err != nil:
		return nil, err
	case proxy == nil && mayBePrivate:
		return u.private, nil
	case proxy == nil:
		return u.public, nil
	case mayBePrivate:
		return u.proxied, nil
	}
	host := req.URL.Hostname()
	private, _ := u.looksPrivate.get(host, func() (bool, error) {
		return u.guard.looksPrivate(req.Context(), host), nil
	})
	if private {
		return nil, privateAddressError{host}
	}
	return u.proxied, nil
}

func (u *upstream) close() {
	for _, pool := range []*http.Transport{u.public, u.private, u.proxied} {
		pool.CloseIdleConnections()
	}
}

func closeBody(req *http.Request) {
	if req.Body != nil {
		req.Body.Close()
	}
}
