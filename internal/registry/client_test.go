package registry_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/registry"
)

func item(name, version string, day int, status string) registry.Item {
	return registry.Item{
		Server: registry.Server{Name: name, Version: version, Description: "A server"},
		Meta: registry.Meta{
			Official: registry.Official{Status: status, PublishedAt: time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC)},
		},
	}
}

func catalogue(context.Context) ([]registry.Item, error) {
	leaky := item("org.acme/leaky", "1", 1, "")
	leaky.Server.Remotes = []registry.Remote{{Type: "sse", URL: "https://me:hunter2@h.test"}}
	return []registry.Item{
		item("org.acme/tickets", "1.0.0", 1, ""),
		item("org.acme/wiki", "1", 3, registry.Deprecated),
		leaky,
		item("org.acme/tickets", "2.0.0+7", 2, ""),
		item("org.acme/gone", "1", 1, registry.Deleted),
		item("com.other/maps", "1", 1, ""),
	}, nil
}

func serve(t *testing.T, handler http.Handler) registry.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return registry.Client{URL: server.URL + "/", HTTP: server.Client()}
}

func ids(items []registry.Item) (ids []string) {
	for _, item := range items {
		ids = append(ids, item.Server.Name+"@"+item.Server.Version)
	}
	return ids
}

func TestTheClientPagesThroughTheLatestVersions(t *testing.T) {
	client := serve(t, registry.Handler(catalogue))
	first, cursor, err := client.List(t.Context(), "", "", 2)
	require.NoError(t, err)
	second, cursor, err := client.List(t.Context(), "", cursor, 2)
	require.NoError(t, err)
	assert.Empty(t, cursor)
	assert.Equal(t, []string{"com.other/maps@1", "org.acme/tickets@2.0.0+7", "org.acme/wiki@1"},
		ids(append(first, second...)))

	found, _, err := client.List(t.Context(), "ACME/wi", "", 0)
	require.NoError(t, err)
	assert.Equal(t, []string{"org.acme/wiki@1"}, ids(found))
}

func TestNamesAndVersionsAreEncoded(t *testing.T) {
	paths := make(chan string, 1)
	client := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		paths <- r.RequestURI
		registry.Handler(catalogue).ServeHTTP(w, r)
	}))
	got, err := client.Get(t.Context(), "org.acme/tickets", "2.0.0+7")
	require.NoError(t, err)
	assert.Equal(t, "/v0.1/servers/org.acme%2Ftickets/versions/2.0.0%2B7", <-paths)
	assert.True(t, got.Meta.Official.IsLatest)
	_, err = client.Get(t.Context(), "org.acme/tickets", "3")
	assert.ErrorIs(t, err, registry.ErrNotFound)
}

func TestLists(t *testing.T) {
	client := serve(t, registry.Handler(catalogue))
	for name, want := range map[string]bool{
		"org.acme/tickets": true,
		"org.acme/wiki":    true,
		"org.acme/gone":    false,
		"org.acme/leaky":   false,
		"org.acme/Tickets": false,
		"tickets":          false,
		"..":               false,
	} {
		listed, err := client.Lists(t.Context(), name)
		require.NoError(t, err)
		assert.Equal(t, want, listed, name)
	}
}

func TestAnOutageIsAnErrorAndNeverAYes(t *testing.T) {
	says := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
	}
	for problem, handler := range map[string]http.Handler{
		"answered 500": registry.Handler(func(context.Context) ([]registry.Item, error) {
			return nil, errors.New("down")
		}),
		"reading the registry": says("<html>Sign in</html>"),
		"does not describe":    says(`{"server":{"name":"org.acme/wiki"}}`),
		"larger than":          says(strings.Repeat(" ", 9<<20)),
		"reaching the registry": http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			panic(http.ErrAbortHandler)
		}),
	} {
		listed, err := serve(t, handler).Lists(t.Context(), "org.acme/tickets")
		assert.ErrorContains(t, err, problem)
		assert.False(t, listed)
	}
	_, _, err := serve(t, says(`{"servers":[],"metadata":{"nextCursor":"a"}}`)).List(t.Context(), "", "a", 0)
	assert.ErrorContains(t, err, "the same page")

	ctx, cancel := context.WithCancel(t.Context())
	hangs := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	_, err = serve(t, hangs).Lists(ctx, "a/b")
	assert.ErrorIs(t, err, context.Canceled)
}

func TestHandler(t *testing.T) {
	ask := func(items func(context.Context) ([]registry.Item, error), method, path string, status int) string {
		answer := httptest.NewRecorder()
		registry.Handler(items).ServeHTTP(answer, httptest.NewRequest(method, "/v0.1/servers"+path, nil))
		assert.Equal(t, status, answer.Code, path)
		assert.Equal(t, "*", answer.Header().Get("Access-Control-Allow-Origin"))
		assert.Equal(t, "GET, OPTIONS", answer.Header().Get("Access-Control-Allow-Methods"))
		assert.Equal(t, "Authorization, Content-Type", answer.Header().Get("Access-Control-Allow-Headers"))
		return answer.Body.String()
	}
	for path, want := range map[string][]string{
		"/org.acme%2Ftickets/versions":        {"org.acme/tickets@2.0.0+7", "org.acme/tickets@1.0.0"},
		"?updated_since=2026-01-02T00:00:00Z": {"org.acme/tickets@2.0.0+7", "org.acme/wiki@1"},
		"?version=1.0.0":                      {"org.acme/tickets@1.0.0"},
	} {
		var page struct{ Servers []registry.Item }
		require.NoError(t, json.Unmarshal([]byte(ask(catalogue, "GET", path, 200)), &page))
		assert.Equal(t, want, ids(page.Servers), path)
	}
	assert.JSONEq(t, `{"servers":[],"metadata":{"count":0}}`, ask(catalogue, "GET", "?search=leaky", 200))
	assert.JSONEq(t, `{"server":{"name":"com.other/maps","description":"A server","version":"1"},
		"_meta":{"io.modelcontextprotocol.registry/official":
			{"status":"active","publishedAt":"2026-01-01T00:00:00Z","isLatest":true}}}`,
		ask(catalogue, "GET", "/com.other%2Fmaps/versions/latest", 200))
	for path, status := range map[string]int{
		"?limit=0": 400, "?cursor=abc": 400, "?updated_since=today": 400, "/com.other/maps/versions": 404, "x": 404,
	} {
		assert.Contains(t, ask(catalogue, "GET", path, status), `{"error":`)
	}
	assert.Empty(t, ask(catalogue, "OPTIONS", "", 204))
	ask(catalogue, "POST", "", 405)
	ask(func(context.Context) ([]registry.Item, error) { return nil, registry.ErrUnpublished }, "GET", "", 404)
}
