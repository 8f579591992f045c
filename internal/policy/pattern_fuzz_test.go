package policy

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzServerPatterns(f *testing.F) {
	f.Add("https://*.Example.test:443/a/*", "https://b.example.test/a/%62")
	f.Add("*://[2001:db8::1]:*/a?b=*", "http://[2001:DB8::1]:8/a?b=c#d")
	f.Add("https://a.test", "https://b@a.test.:0443/../c")
	f.Fuzz(func(t *testing.T, text, server string) {
		if p, err := parsePattern(text); err == nil && p.allows(server) {
			require.True(t, p.denies(server), "what a pattern allows, it also denies")
		}
		read, err := parseAddress(server)
		if err != nil {
			return
		}
		again, err := parseAddress(read.String())
		require.NoError(t, err)
		require.Equal(t, read.String(), again.String())
		if dialled, err := url.Parse(server); err == nil && !strings.Contains(dialled.Host, "[") {
			host, err := normalHost(dialled.Hostname())
			require.NoError(t, err)
			require.Equal(t, host, read.host, "the host that is judged is the one that is called")
		}
	})
}
