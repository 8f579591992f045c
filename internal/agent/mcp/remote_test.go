package mcp

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/repoconfig"
)

func remote(t *testing.T, transport, address string) *Server {
	return serve(t, Spec{Config: repoconfig.MCPServer{
		Name: "far", Type: transport, URL: address + "/mcp?key=query-secret",
		Headers: map[string]string{"Authorization": "Bearer header-secret", "Accept": "text/plain"},
	}})
}

func listen(t *testing.T, handle func(http.ResponseWriter, *http.Request, testRequest)) string {
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request testRequest
		_ = json.NewDecoder(r.Body).Decode(&request)
		w.Header().Set("Content-Type", "application/json")
		handle(w, r, request)
	}))
	t.Cleanup(host.Close)
	return host.URL
}

func TestARemoteFailureCostsOneCallAndIsNotRepeated(t *testing.T) {
	var lost atomic.Int32
	server := remote(t, "http", listen(t, func(w http.ResponseWriter, r *http.Request, request testRequest) {
		assert.Equal(t, "Bearer header-secret", r.Header.Get("Authorization"))
		if r.Method == http.MethodPost {
			assert.Contains(t, r.Header.Get("Accept"), "application/json")
		}
		w.Header().Set("Mcp-Session-Id", "one")
		if request.Params.Name == "crash" {
			lost.Add(1)
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, request.answer())
	}))
	for range maxRestarts + 2 {
		assert.Contains(t, call(t, server, "crash", "").Text, "HTTP 404")
	}
	assert.EqualValues(t, maxRestarts+2, lost.Load())
	assert.Contains(t, call(t, server, "flood", "").Text, "more than 16 MiB")
	assert.False(t, call(t, server, "pid", "").Failed)
}

func TestNoOtherOriginIsContacted(t *testing.T) {
	other := listen(t, func(http.ResponseWriter, *http.Request, testRequest) {
		assert.Fail(t, "the other origin was contacted")
	})
	address := listen(t, func(w http.ResponseWriter, r *http.Request, _ testRequest) {
		if r.Method == http.MethodPost {
			http.Redirect(w, r, other, http.StatusTemporaryRedirect)
			return
		}
		fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other)
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	for _, transport := range []string{"http", "sse"} {
		_, err := remote(t, transport, address).Tools(t.Context())
		assert.ErrorContains(t, err, "not the configured origin")
	}
}

func TestErrorsRepeatNoCredential(t *testing.T) {
	for want, handle := range map[string]func(http.ResponseWriter, *http.Request, testRequest){
		"HTTP 401": func(w http.ResponseWriter, _ *http.Request, _ testRequest) {
			w.WriteHeader(http.StatusUnauthorized)
		},
		"EOF": func(http.ResponseWriter, *http.Request, testRequest) { panic(http.ErrAbortHandler) },
		"refused": func(w http.ResponseWriter, r *http.Request, request testRequest) {
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":1,"message":"refused header-secret at %s"}}`,
				request.ID, r.URL)
		},
	} {
		_, err := remote(t, "http", listen(t, handle)).Tools(t.Context())
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestKeepAliveEventsAreSkipped(t *testing.T) {
	answers := make(chan string, 10)
	server := remote(t, "sse", listen(t, func(w http.ResponseWriter, r *http.Request, request testRequest) {
		if r.Method == http.MethodPost {
			answers <- request.answer()
			return
		}
		fmt.Fprint(w, "event: endpoint\ndata: /messages\n\n")
		for {
			w.(http.Flusher).Flush()
			select {
			case answer := <-answers:
				fmt.Fprintf(w, "event: ping\ndata: alive\n\ndata: %s\n\n", answer)
			case <-r.Context().Done():
				return
			}
		}
	}))
	result := call(t, server, "pid", "")
	assert.False(t, result.Failed, result.Text)
}
