package tool

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWebFetch(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := func(kind, body string) {
			w.Header().Set("Content-Type", kind)
			_, _ = io.WriteString(w, body)
		}
		switch r.URL.Path {
		case "/docs/page":
			answer("text/html; charset=iso-8859-1",
				"<script>track()</script><h1>Caf\xe9</h1><a href='next'>Next</a><pre><code>a &lt; b</code></pre>")
		case "/long":
			answer("text/plain", strings.Repeat("x", pageBytes)+"é, the rest")
		case "/moved":
			http.Redirect(w, r, "/docs/page", http.StatusFound)
		case "/image":
			answer("image/png", "\x89PNG\x00\x00")
		case "/huge":
			answer("text/plain", strings.Repeat("x", maxFetchBytes+1))
		default:
			http.Error(w, "The firewall blocked this.", http.StatusForbidden)
		}
	}))
	defer proxy.Close()
	b := newBenchWith(t, Options{Env: []string{"HTTP_PROXY=" + proxy.URL, "https_proxy=" + proxy.URL}}, nil)
	at := func(path string) args { return args{"url": "http://site.test" + path} }

	assert.Equal(t, "# Café\n\n[Next](http://site.test/docs/next)\n\n```\na < b\n```", b.ok(WebFetch, at("/docs/page")))
	assert.Contains(t, b.ok(WebFetch, at("/long")), "Next: start_index 32768.")
	assert.Equal(t, "é, the rest", b.ok(WebFetch, args{"url": "http://site.test/long", "start_index": pageBytes}))
	assert.Equal(t, "This address redirects to http://site.test/docs/page", b.ok(WebFetch, at("/moved")))
	assert.Contains(t, b.fails(WebFetch, at("/image")), "not text")
	assert.Contains(t, b.fails(WebFetch, at("/huge")), "over 5 MB")
	assert.Contains(t, b.fails(WebFetch, at("/other")), "403 Forbidden\nThe firewall blocked this.")
	assert.Contains(t, b.fails(WebFetch, args{"url": "https://site.test/"}), "Forbidden")
	assert.Contains(t, b.fails(WebFetch, args{"url": "file:///etc/passwd"}), "http://")
	assert.Contains(t, b.fails(WebFetch, args{"url": proxy.URL + "/docs/page"}), "only public addresses")
}
