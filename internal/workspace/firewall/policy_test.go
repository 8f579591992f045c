package firewall

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http/httpproxy"
)

func TestSandboxesAndClientsGetTheSameDecisions(t *testing.T) {
	const gitFetch = "Content-Type: application/x-git-upload-pack-request"
	const lfs = "https://github.com/o/r.git/info/lfs/objects/batch"
	n := newInternet(t, echo, httpproxy.Config{})
	policy := Policy{
		Recommended: true,
		GitHubURL:   "https://github.com",
		Rules:       rules(t, "pkg.acme.test", "*.wild.test", "https://files.test/team-a"),
	}
	for _, c := range []struct{ method, url, body, header, want string }{
		{"PUT", "https://eu.PKG.acme.test./x?a=1;b", "data", "", "served PUT eu.pkg.acme.test/x?a=1;b data"},
		{"GET", "http://pkg.acme.test/", "", "", "served"},
		{"GET", "https://acme.test/", "", "", "not on the allowlist"},
		{"GET", "https://xpkg.acme.test/", "", "", "not on the allowlist"},
		{"GET", "https://wild.test/", "", "", "not on the allowlist"},
		{"GET", "https://a.wild.test/", "", "", "served"},
		{"GET", "https://pkg.acme.test/", "", "Host: other.test", "Host header"},
		{"GET", "https://files.test/team-a/@s%2fp", "", "", "served GET files.test/team-a/@s%2fp"},
		{"GET", "https://files.test/team-ab", "", "", "only other paths"},
		{"GET", "https://files.test/team-a/%2e%2e/team-b", "", "", "only other paths"},
		{"GET", "http://files.test/team-a", "", "", "not on the allowlist"},
		{"GET", "https://pypi.org/simple", "", "", "served"},
		{"GET", "https://pypi.org:8443/", "", "", "not on the allowlist"},
		{"GET", "https://storage.googleapis.com/pub-packages/x", "", "", "served"},
		{"GET", "https://mine.storage.googleapis.com/pub-packages/x", "", "", "not on the allowlist"},
		{"POST", "https://pypi.org/legacy", "x", "", "read-only"},
		{"GET", "https://api.github.com/user", "x", "", "with a body"},
		{"GET", "https://api.github.com/user", "", "X-HTTP-Method-Override: PUT", "override"},
		{"GET", "https://api.github.com/user?%5Fmethod=PUT", "", "", "override"},
		{"POST", "https://github.com/o/r.git/git-upload-pack", "x", gitFetch, "served"},
		{"POST", "https://github.com/o/r.git/git-receive-pack", "x", gitFetch, "read-only"},
		{"POST", "https://api.github.com/o/r/git-upload-pack", "x", gitFetch, "read-only"},
		{"POST", lfs, `{"operation":"upload"}`, "", "read-only"},
		{"POST", lfs, `{"operation":"upload","Operation":"download"}`, "", `batch {"operation":"download"}`},
		{"POST", "https://npmjs.com/-/npm/v1/security/advisories/bulk", "{}", "", "served"},
		{"POST", "http://ocsp.digicert.com/", "x", "Content-Type: application/ocsp-request", "served"},
		{"POST", "http://ocsp.quay.io/", "x", "Content-Type: application/ocsp-request", "read-only"},
	} {
		for _, client := range []*http.Client{n.sandboxed(policy), n.firewall.Client(policy, n.record)} {
			assert.Contains(t, send(t, client, c.method, c.url, c.body,
				strings.FieldsFunc(c.header, func(r rune) bool { return r == '\n' })...),
				c.want, c.url)
		}
	}
}

func TestABlockTouchesNothingAndItsSuggestionLiftsIt(t *testing.T) {
	for address, suggestion := range map[string]string{
		"https://other.test/a/b?secret":         "https://other.test/",
		"https://pypi.org/legacy/?secret":       "https://pypi.org/legacy/",
		"https://storage.googleapis.com/mine/x": "https://storage.googleapis.com/mine/",
	} {
		n := newInternet(t, echo, httpproxy.Config{})
		large := strings.Repeat("x", 16<<20)
		require.Contains(t, send(t, n.sandboxed(Policy{Recommended: true}), "PUT", address, large),
			"with the rule "+suggestion)
		require.Empty(t, n.resolved)
		require.Empty(t, n.dials)
		require.Len(t, n.blocked(), 1)
		require.NotContains(t, n.blocked()[0].Path, "secret")
		require.Contains(t,
			send(t, n.sandboxed(Policy{Rules: rules(t, n.blocked()[0].Suggestion)}), "PUT", address, "x"), "served")
	}
}

func TestSpecialAddressesAreNeverDialled(t *testing.T) {
	n := newInternet(t, echo, httpproxy.Config{})
	client := n.firewall.Client(Policy{Open: true, Rules: rules(t, "named.test")}, n.record)
	const special = "127.0.0.9 10.9.8.7 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 0.0.0.0 " +
		"0.1.2.3 224.0.0.1 255.255.255.255 " +
		":: ::1 fe80::1%eth0 fd00::1 ::ffff:10.9.8.7 64:ff9b::a09:807 2002:a09:807::1"
	for address := range strings.FieldsSeq(special) {
		n.names["named.test"] = []string{address}
		assert.Contains(t, send(t, client, "GET", "http://named.test/", ""), "not a public address", address)
	}
	require.Empty(t, n.dials)
	require.Empty(t, n.blocked()[0].Suggestion)

	n.names["named.test"] = []string{privateAddress, publicAddress}
	require.Contains(t, send(t, client, "GET", "http://named.test/", ""), "served")
	require.Equal(t, []string{publicAddress + ":80"}, n.dials)
}

func TestOnlyTheInstanceOpensPrivateAddresses(t *testing.T) {
	n := newInternet(t, echo, httpproxy.Config{})
	get := func(policy Policy, address string) string { return send(t, n.sandboxed(policy), "GET", address, "") }
	require.Contains(t, get(Policy{PrivateRules: rules(t, "intranet.test")}, "https://intranet.test/"), "served")
	require.Contains(t, get(Policy{GitHubURL: "https://intranet.test"}, "https://intranet.test/"), "served")
	// A connection to the private address is now idle in a pool, and must not be reused.
	require.Contains(t, get(Policy{Rules: rules(t, "intranet.test")}, "https://intranet.test/"), "not a public address")
	require.Contains(t, get(Policy{Rules: rules(t, privateAddress)}, "http://"+privateAddress), "not a public address")
	require.Contains(t, get(Policy{Open: true, GitHubURL: "https://intranet.test"}, "http://intranet.test/"),
		"not a public address")
}

func TestAClientJudgesRedirects(t *testing.T) {
	n := newInternet(t, http.RedirectHandler("https://intranet.test/", http.StatusFound).ServeHTTP, httpproxy.Config{})
	require.Contains(t, send(t, n.firewall.Client(Policy{Open: true}, nil), "GET", "https://a.test/", ""),
		"intranet.test is not a public address")
	require.Equal(t, []string{publicAddress + ":443"}, n.dials)
}
