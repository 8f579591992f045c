package firewall

import (
	"math/rand/v2"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRulesHaveOneNormalForm(t *testing.T) {
	for text, normal := range map[string]string{
		"\ufeff Pkg.ACME.test. \r":            "pkg.acme.test",
		"*.acme.test:8443":                    "*.acme.test:8443",
		"bücher.test":                         "xn--bcher-kva.test",
		"::ffff:203.0.113.7":                  "203.0.113.7",
		"2001:DB8::1":                         "[2001:db8::1]",
		"HTTPS://Acme.test:443":               "https://acme.test/",
		"http://acme.test:81/a//b/%2e%2e/%43": "http://acme.test:81/a/C/",
		"https://acme.test/@scope%2fname":     "https://acme.test/@scope%2Fname/",
	} {
		assert.Equal(t, normal, rules(t, text)[0].String())
		assert.Equal(t, rules(t, text), rules(t, normal))
	}
}

func TestBadRulesSayWhy(t *testing.T) {
	for text, why := range map[string]string{
		" ": "empty", "*": "not a domain", "a..test": "not a domain", "0x7f.1": "not a domain", "a b": "not a domain",
		"a.test:0": "port", "a.test/x": "starts with https://", "10.0.0.0/8": "ranges",
		"*.203.0.113.7": "no subdomains",
		"ftp://a.test":  "scheme", "https://u:p@a.test": "password", "https://a.test/?x": "query",
		"https://a.test/*":        "takes no *",
		"https://a.test/x/..%2fy": "dot segments", "https://a.test/%zz": "escape",
	} {
		_, err := ParseRule(text)
		assert.ErrorContains(t, err, why, text)
	}
}

func TestRecommendedListIsValid(t *testing.T) {
	require.Greater(t, len(recommended()), 150)
	for _, rule := range recommended() {
		assert.Equal(t, rule, rules(t, rule.String())[0])
		assert.False(t, isAddress(rule.host))
	}
}

func TestNoServerReadsAnAllowedPathAsOutsideItsRule(t *testing.T) {
	pieces := []string{
		"/",
		"/",
		"/",
		"team",
		"x",
		".",
		"..",
		"%2e",
		"%2E",
		"%2f",
		"%5c",
		"%252e",
		"%252f",
		";",
		"%20",
		"%00",
	}
	decode := func(p string) string { plain, _ := url.PathUnescape(p); return plain }
	lenient := func(p string) string {
		segments := strings.Split(strings.ReplaceAll(p, `\`, "/"), "/")
		for i, segment := range segments {
			segments[i], _, _ = strings.Cut(segment, ";")
		}
		return strings.Join(segments, "/")
	}
	random := rand.New(rand.NewPCG(1, 2))
	allowed := 0
	for range 50_000 {
		p := "/team"
		for range random.IntN(8) {
			p += pieces[random.IntN(len(pieces))]
		}
		if !pathWithin(p, "/team") {
			continue
		}
		allowed++
		readings := []string{
			p, decode(p), decode(decode(p)), lenient(p), lenient(decode(p)), lenient(decode(decode(p))),
		}
		for _, read := range readings {
			require.True(t, strings.HasPrefix(path.Clean(read)+"/", "/team/"), "%s can be read as %s", p, read)
		}
	}
	require.Greater(t, allowed, 5000)
}
