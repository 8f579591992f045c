package firewall

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These requests are only decided, and never sent.
func TestAWithheldRepositoryIsBlockedUnderEverySpelling(t *testing.T) {
	var rules []Rule
	for _, host := range []string{"registry.test", "git.test", "hub.test", "githubusercontent.com"} {
		rule, err := ParseRule(host)
		require.NoError(t, err)
		rules = append(rules, rule)
	}
	policy := Policy{Open: true, GitHubURL: "https://hub.test", PrivateRules: rules}.
		Withholding(Withheld{Host: "git.test", Names: []string{"Acme_Till"}})
	for address, isAllowed := range map[string]bool{
		"registry.test/hub.test/fork/!acme-!till/@v/list": false,
		"registry.test/simple/acme.till/":                 false,
		"registry.test/packages/ab/acme_till-2.0.tar.gz":  false,
		"registry.test/@scope%2facme-till":                false,
		"registry.test/%2561cme-till":                     false,
		"registry.test/search?q=acme%2Dtill":              false,
		"hub.test/repositories/1":                         false,
		"raw.githubusercontent.com/fork/renamed/main/x":   false,
		"git.test/api/projects/1":                         false,
		"anywhere.test/copy":                              false,
		"registry.test/simple/acme-till-plugins/":         true,
		"registry.test/left-pad":                          true,
	} {
		request := httptest.NewRequest(http.MethodGet, "https://"+address, nil)
		to, err := destination(request)
		require.NoError(t, err)
		assert.Equal(t, isAllowed, policy.decide(to, request).allowed, address)
	}
}
