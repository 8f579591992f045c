package web_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/github/githubtest"
)

const shopWithAgents = "acme/agents"

func (s *site) addRepositoryWithAgents() *githubtest.Server {
	hub, remote := standInRepository(s.t)
	_, err := s.Repositories.EnableRepository(s.t.Context(), instanceAdmin, shopWithAgents,
		admin.RepositoryChange{GitURL: new(remote.URL + ".git"), GitToken: new(hub.AddUser("bot").Token)})
	require.NoError(s.t, err)
	return hub
}

func TestTheAPIListsAgentsAndTakesOne(t *testing.T) {
	s := newSite(t)
	s.addRepositoryWithAgents()
	list := decode[struct{ Agents, Diagnostics []object }](t, s.page("/api/repos/"+shopWithAgents+"/agents"))
	require.Len(t, list.Agents, 2)
	assert.Subset(t, list.Agents[0], object{
		"id":             "docs",
		"name":           "Docs <b>writer</b>",
		"description":    "Keeps the manual true",
		"level":          "repository",
		"model":          "small",
		"user_invocable": true,
	})
	assert.Contains(t, list.Agents[0]["tools"], "view")
	assert.Subset(t, list.Agents[1], object{"name": "helper", "tools": []any{}, "user_invocable": false})
	require.NotEmpty(t, list.Diagnostics)
	assert.Subset(t, list.Diagnostics[0],
		object{"file": ".github/agents/broken.agent.md", "line": 3.0, "severity": "error"})

	created := s.api("POST", "/api/agents/repos/"+shopWithAgents+"/tasks", `{"prompt": "x", "custom_agent": "docs"}`)
	require.Equal(t, http.StatusCreated, created.status, created.body)
	assert.Equal(t, object{"id": "docs"}, decode[object](t, created.body)["custom_agent"])
}

func TestThePickerOffersWhatAPersonMayPickAndNeverDropsAChoice(t *testing.T) {
	s := newSite(t)
	hub := s.addRepositoryWithAgents()
	const path = "/tasks/new/agents?repository=" + shopWithAgents + "&custom_agent="
	options := s.page(path + "docs")
	assert.Regexp(t, `(?s)value="docs" checked>.*Docs &lt;b&gt;writer.*>repository<.*Keeps the manual true`, options)
	assert.Contains(t, options, ".github/agents/broken.agent.md:3")
	assert.NotContains(t, options, "helper")
	assert.Regexp(t, `value="gone" checked>\s.*Not offered by this repository`, s.page(path+"gone"))

	hub.Close()
	assert.Regexp(t, `(?s)Default agent.*value="docs" checked>.*could not be listed`, s.page(path+"docs"))
}

func TestTheChosenAgentIsShownAndDuplicated(t *testing.T) {
	s := newSite(t)
	s.addRepositoryWithAgents()
	path := s.post("/tasks/new",
		url.Values{"repository": {shopWithAgents}, "prompt": {"x"}, "custom_agent": {"docs"}}).header.Get("Location")
	assert.Contains(t, s.page(path), `Agent <code class="ref">docs</code>`)
	assert.Contains(t, s.page("/"), "Agent docs")
	assert.Contains(t, s.page("/tasks/new?from="+path[len("/tasks/"):]), `value="docs" checked>`)
}
