package web_test

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/registry"
)

func serverJSON(name, description string) string {
	return fmt.Sprintf(`{"name": %q, "description": %q, "version": "2.0.0+7",
		"remotes": [{"type": "streamable-http", "url": "https://mcp.example/",
			"headers": [{"name": "X-Key", "isSecret": true}]}]}`, name, description)
}

func TestMCPSettingsAreConvertedAndReviewed(t *testing.T) {
	s := newSite(t)
	const pasted = `{"servers": {"tix": {"command": "tix", "env": {"KEY": "${input:tix-key}"}}, ` +
		`/* Not yet. */ "shell": {"command": "sh"}}}`
	saved := decode[object](t,
		s.accepted("PATCH", repoAPI, fmt.Sprintf(`{"mcp_configuration": %q, "github_toolsets": ["actions"]}`, pasted)))
	assert.Contains(t, fmt.Sprint(saved["mcp_notes"]), "Add the secret COPILOT_MCP_TIX_KEY")
	s.accepted("PUT", "/api/policy", `{"managed_settings": {"deniedMcpServers": [{"serverName": "shell"}]}}`)
	review := func() (lines []string) {
		for _, r := range decode[struct{ Servers []object }](t, s.accepted("GET", repoAPI+"/mcp-servers", "")).Servers {
			lines = append(lines, fmt.Sprintln(r["name"], r["allowed"], r["from"], r["missing"]))
		}
		return lines
	}
	assert.Equal(t, []string{
		"github true default []\n",
		"playwright true default []\n",
		"shell false instance []\n",
		"tix false default [COPILOT_MCP_TIX_KEY]\n",
	}, review())
	s.accepted("PUT", orgAPI+"/secrets/COPILOT_MCP_TIX_KEY", `{"value": "hunter2"}`)
	assert.Contains(t, review(), "tix true default []\n")

	assert.Contains(t, s.refused("PATCH", repoAPI, `{"mcp_configuration": {"mcpServers": {"a": {"type": "http"}}}}`),
		"url is missing")
	assert.Contains(t, s.refused("PATCH", repoAPI, `{"github_toolsets": ["gists"]}`), "code_security")
	kept := decode[object](t, s.accepted("PATCH", repoAPI, `{"max_attempts": 2}`))
	assert.Equal(t, saved["mcp_configuration"], kept["mcp_configuration"])
	assert.Equal(t, []any{"actions"}, kept["github_toolsets"])
	assert.Nil(t, decode[object](t, s.accepted("PATCH", repoAPI, `{"mcp_configuration": null}`))["mcp_configuration"])
}

func TestTheCatalogueIsPrivateUntilPublishedAndHoldsNoSecret(t *testing.T) {
	s := newSite(t)
	s.accepted("PUT", "/api/orgs/other/secrets/KEY", `{"value": "hunter2"}`)
	assert.Contains(t, s.refused("POST", "/api/catalogue/servers", serverJSON("org.acme/leak", "Log in with hunter2")),
		"stored secret")
	assert.Contains(t, s.refused("POST", "/api/catalogue/servers", serverJSON("no-slash", "Tickets")), "name: must be")
	s.accepted("POST", "/api/catalogue/servers", serverJSON("org.acme/tickets", "Tickets"))
	s.accepted("POST", "/api/catalogue/servers", serverJSON("org.acme/later", "Log in with hunter3"))
	s.post("/logout", nil)
	assert.Equal(t, http.StatusNotFound, s.do("GET", "/v0.1/servers", "").status)

	s.accepted("PUT", "/api/catalogue", `{"published": true}`)
	s.accepted("PUT", repoAPI+"/secrets/KEY", `{"value": "hunter3"}`)
	client := registry.Client{URL: s.url}
	items, _, err := client.List(t.Context(), "", "", 0)
	require.NoError(t, err)
	assert.Len(t, items, 1, "an entry that has come to hold a secret is withheld")
	item, err := client.Get(t.Context(), "org.acme/tickets", "2.0.0+7")
	require.NoError(t, err)
	assert.Equal(t, "Tickets", item.Server.Description)
	assert.Equal(t, "*", s.do("OPTIONS", "/v0.1/servers", "").header.Get("Access-Control-Allow-Origin"))
	assert.Equal(t, http.StatusMethodNotAllowed, s.do("POST", "/v0.1/servers", "").status)

	s.accepted("DELETE", "/api/catalogue/servers?name=org.acme/tickets", "")
	_, err = client.Get(t.Context(), "org.acme/tickets", "")
	assert.ErrorIs(t, err, registry.ErrNotFound)
}

func TestBrowsingPagesThroughARegistryAndShowsItsOutage(t *testing.T) {
	s := newSite(t)
	for i := range 21 {
		s.accepted("POST", "/api/catalogue/servers", serverJSON(fmt.Sprintf("org.acme/s%02d", i), "<script>"))
	}
	var down atomic.Bool
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		registry.Handler(s.Store.Catalogue).ServeHTTP(w, r)
	}))
	defer remote.Close()
	for _, address := range []string{"", remote.URL} {
		s.accepted("PUT", orgAPI+"/policy", fmt.Sprintf(`{"registry_only": true, "registry_url": %q}`, address))
		first := s.page(repoPages + "/registry")
		assert.Equal(t, 20, strings.Count(first, "&lt;script&gt;"))
		next := html.UnescapeString(regexp.MustCompile(`href="([^"]+)">Next page`).FindStringSubmatch(first)[1])
		assert.Contains(t, s.page(repoPages+"/registry"+next), "Add org.acme/s20")
		assert.Equal(t, 1, strings.Count(s.page(repoPages+"/registry?search=S07"), "&lt;script&gt;"))
	}
	add := url.Values{"name": {"org.acme/s07"}, "version": {"2.0.0+7"}}
	s.accepted("PUT", repoAPI+"/secrets/COPILOT_MCP_ORG_ACME_S07_X_KEY", `{"value": "hunter2"}`)
	assert.Contains(t, s.page(s.post(repoPages+"/registry", add).header.Get("Location")), "which lists")
	assert.Contains(t, s.post(repoPages+"/registry", add).body, "already in the configuration")

	down.Store(true)
	assert.Contains(t, s.page(repoPages+"/registry"), "The registry answered 502")
	assert.Regexp(t, `(?s)org.acme/s07.*Blocked.*could not be reached`, s.page(repoPages+"/mcp"))
}

func TestTheTaskPageShowsServersAndScreenshots(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	id, err := w.lease.SaveAttachment(t.Context(), "text/html", []byte("<script>alert(1)</script>"))
	require.NoError(t, err)
	w.record(
		event.MCPServersLoaded{Servers: []event.MCPServer{
			{
				Name:   "tix",
				Status: event.MCPConnected,
				Tools:  []string{"<find>"},
			},
			{Name: "github", Status: event.MCPDeferred},
			{Name: "shell", Status: event.MCPBlocked, Error: "<denied>"},
		}},
		event.ToolStart{ToolCallID: "1", ToolName: "screenshot"},
		event.ToolComplete{
			ToolCallID:  "1",
			Success:     true,
			Attachments: []event.Attachment{{ID: id, MIME: "text/html"}},
		},
	)
	address := "/tasks/" + w.ID + "/attachments/" + id
	assert.Regexp(t,
		`(?s)Start MCP Servers.*1 connected, 1 on demand, 1 blocked.*&lt;find&gt;.*&lt;denied&gt;.*<img src="`+address,
		s.page("/tasks/"+w.ID))
	for _, got := range []reply{s.do("GET", address, ""), s.api("GET", "/api/agents"+address, "")} {
		assert.Equal(t, "<script>alert(1)</script>", got.body)
		assert.Equal(t, "application/octet-stream", got.header.Get("Content-Type"))
		assert.Equal(t, "nosniff", got.header.Get("X-Content-Type-Options"))
	}
	assert.Equal(t, http.StatusNotFound, s.do("GET", address+"0", "").status)
}
