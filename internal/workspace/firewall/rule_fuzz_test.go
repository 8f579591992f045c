package firewall

import (
	"cmp"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzRules(f *testing.F) {
	seeds := []string{
		"Example.test.", "*.bücher.test:8443", "[2001:db8::1]:80", "https://a.test/b%2Fc/./d/",
		"http://192.0.2.1:80", "b\x8d",
	}
	for _, rule := range seeds {
		f.Add(rule, "/b%2fc/d/%2e%2e/e")
		f.Add(rule, "/b%2Fc/d/e")
	}
	f.Fuzz(func(t *testing.T, text, asked string) {
		rule, err := ParseRule(text)
		if err != nil {
			return
		}
		again, err := ParseRule(rule.String())
		require.NoError(t, err)
		require.Equal(t, rule, again, "the normal form is the same rule")

		own := origin{cmp.Or(rule.scheme, "https"), rule.host, cmp.Or(rule.port, 443)}
		require.Equal(t, !rule.subdomainsOnly, rule.covers(own, rule.path+"/"))
		for _, host := range []string{"x" + own.host, own.host + "x", own.host + ".x" + own.host} {
			require.False(t, rule.coversOrigin(origin{own.scheme, host, own.port}), host)
		}
		if rule.path != "" && rule.covers(own, asked) {
			root, _ := url.PathUnescape(rule.path)
			served, err := url.PathUnescape(asked)
			require.NoError(t, err)
			require.True(t, strings.HasPrefix(path.Clean(served)+"/", strings.TrimSuffix(path.Clean(root), "/")+"/"),
				"%q leaves %q", served, root)
		}
	})
}
