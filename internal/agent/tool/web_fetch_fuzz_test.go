package tool

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
)

func FuzzAFetchedPageIsUTF8(f *testing.F) {
	f.Add("text/html", `<meta charset="shift_jis"><table><tr><td><a href="/a">b</a><pre>c`)
	f.Add("text/plain; charset=utf-16", "\xff\xfea\x00")
	f.Fuzz(func(t *testing.T, kind, body string) {
		page, _ := readPage(&http.Response{
			Header:  http.Header{"Content-Type": {kind}},
			Body:    io.NopCloser(strings.NewReader(body)),
			Request: httptest.NewRequest(http.MethodGet, "https://example.test/", nil),
		})
		assert.True(t, utf8.ValidString(page))
	})
}
