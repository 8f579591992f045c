package web_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
)

func TestATaskKeepsTheSDKsAgentConfigurationAlsoWhenDuplicated(t *testing.T) {
	s := newSite(t)
	const options = `"customAgents": [{"name": "Reader", "prompt": "Read."}], "agent": "reader", "availableTools": [],
		"defaultAgent": {"excludedTools": ["bash"]}, "systemMessage": {"content": "Be brief."}`
	id := decode[object](t, s.accepted("POST", submitPath, `{"prompt": "Look", `+options+`}`))["id"].(string)
	assert.Contains(t, s.page("/tasks/new?from="+id), `name="options_of" value="`+id)
	duplicate := s.post("/tasks/new",
		url.Values{"repository": {repoName}, "prompt": {"Again"}, "custom_agent": {"Reader"}, "options_of": {id}})
	for _, id := range []string{id, strings.TrimPrefix(duplicate.header.Get("Location"), "/tasks/")} {
		stored, err := s.Store.Task(t.Context(), id)
		require.NoError(t, err)
		assert.Equal(t, "Reader", stored.Agent)
		assert.JSONEq(t, "{"+options+"}", string(stored.AgentOptions))
	}
	assert.Nil(t, s.submit("Plain").AgentOptions)
}

func TestEveryOptionIsAcceptedAndChecked(t *testing.T) {
	s := newSite(t)
	for _, name := range agent.OptionNames {
		assert.Contains(t, s.refused("POST", submitPath, `{"prompt": "Look", "`+name+`": 7}`),
			name+" cannot be a JSON number")
	}
	s.accepted("PUT", repoAPI+"/secrets/KEY", `{"value": "hunter2"}`)
	for options, cause := range map[string]string{
		`"provider": {"baseUrl": "https://models.example"}`:                    "cannot bring its own provider",
		`"agent": "one", "custom_agent": "two"`:                                "different agents",
		`"customAgents": [{"name": "mute"}]`:                                   "customAgents[0].prompt",
		`"systemMessage": {"content": "Use hunter2"}`:                          "stored secret",
		`"systemMessage": {"content": "` + strings.Repeat("x", 300_000) + `"}`: "up to 256 KB",
	} {
		assert.Contains(t, s.refused("POST", submitPath, `{"prompt": "Look", `+options+`}`), cause)
	}
}
