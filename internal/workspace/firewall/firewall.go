// Package firewall controls a sandbox's network access. It is a proxy that reads each request, decrypting HTTPS, and
// forwards those that a policy allows. Requests that the worker makes for a repository get the same checks.
package firewall

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"os"

	"golang.org/x/net/http/httpproxy"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// Options configure a Firewall. Only Dir is required.
type Options struct {
	// Dir is where the directory with the firewall's certificate is created. Workers may share Dir.
	Dir string
	// Resolver and Dialer default to the system's.
	Resolver Resolver
	Dialer   Dialer
	// Proxy is the company proxy. It defaults to HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
	Proxy *httpproxy.Config
	// RootCAs verify the hosts that are reached. They default to the system's.
	RootCAs *x509.CertPool
}

// Firewall holds what a worker's sandboxes share: the certificate authority and connections.
type Firewall struct {
	authority *authority
	upstream  *upstream
	trustDir  string
}

// New makes a certificate authority and writes its certificate below options.Dir.
func New(options Options) (*Firewall, error) {
	authority, err := newAuthority()
	if err != nil {
		return nil, fmt.Errorf("making the firewall's certificate authority: %w", err)
	}
	trustDir, err := writeTrust(options.Dir, authority.certificate)
	if err != nil {
		return nil, fmt.Errorf("writing the firewall's certificate: %w", err)
	}
	return &Firewall{authority: authority, upstream: newUpstream(options), trustDir: trustDir}, nil
}

// Network returns a proxy for sandboxes that applies the policy. record, which may be nil, is called once for each
// request, before the sandbox gets the response. Calls may be concurrent.
func (f *Firewall) Network(policy Source, record func(Request)) sandbox.Network {
	return network{firewall: f, gate: gate{policy, record, f.upstream}}
}

// Client returns an HTTP client that applies the policy, to redirects too. A blocked request fails with a
// *BlockedError.
func (f *Firewall) Client(policy Source, record func(Request)) *http.Client {
	return &http.Client{Transport: gate{policy, record, f.upstream}}
}

// Close removes the trust directory and closes idle connections.
func (f *Firewall) Close() error {
	f.upstream.close()
	return os.RemoveAll(f.trustDir)
}
