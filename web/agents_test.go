package web_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/github/githubtest"
)

const shopWithAgents = "acme/agents"

func (s *site) addRepositoryWithAgents() *githubtest.Server {
	hub, remote := standInRepository(s.t)
	_, err := s.EnableRepository(s.t.Context(), shopWithAgents,
		delegate.RepositoryChange{GitURL: new(remote.URL + ".git"), GitToken: new(hub.AddUser("bot").Token)})
	require.NoError(s.t, err)
	return hub
}

func TestTheAPIListsAgentsAndTakesOne(t *testing.T) {
	s := newSite(t)
	s.addRepositoryWithAgents()
	list := decode[struct{ Agents, Diagnostics []object }](t, s.page("/api/repos/"+shopWithAgents+"/agents"))
	require.Len(t, list.Agents, 2)
	assert.Subset(t, list.Agents[0], object{
		"id": "docs", "name": "Docs <b>writer</b>", "description": "Keeps the manual true", "level": "repository", "model": "small", "user_invocable": true,
	})
	assert.Contains(t, list.Agents[0]["tools"], "view")
	assert.Subset(t, list.Agents[1], object{"name": "helper", "tools": []any{}, "user_invocable": false})
	require.NotEmpty(t, list.Diagnostics)
	assert.Subset(t, list.Diagnostics[0], object{"file": ".github/agents/broken.agent.md", "line": 3.0, "severity": "error"})

	created := s.api("POST", "/api/agents/repos/"+shopWithAgents+"/tasks", `{"prompt": "x", "custom_agent": "docs"}`)
	require.Equal(t, http.StatusCreated, created.status, created.body)
	assert.Equal(t, object{"id": "docs"}, decode[object](t, created.body)["custom_agent"])
}
