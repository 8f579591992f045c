package web_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/store"
)

type policyAnswer struct {
	policy.Level
	Effective []policy.Setting
}

func TestEachLevelKeepsWhatIsLeftOutAndBindsThoseBelow(t *testing.T) {
	s := newSite(t)
	const managed = `{"deniedMcpServers": [{"serverName": "shell"}]}`
	for level, base := range map[string]string{
		policy.FromInstance: "/api", policy.FromOrganization: orgAPI, policy.FromRepository: repoAPI,
	} {
		s.accepted("PUT", base+"/policy", `{"managed_settings": `+managed+`}`)
		own := decode[policyAnswer](t, s.accepted("PUT", base+"/policy", `{"mcp": "disabled"}`))
		assert.JSONEq(t, managed, string(own.ManagedSettings))

		effective := decode[policyAnswer](t, s.accepted("GET", repoAPI+"/policy", "")).Effective
		reason := "MCP is disabled by the " + level + "'s policy."
		assert.Contains(t, effective,
			policy.Setting{Name: policy.SettingMCP, Value: policy.Disabled, From: level, Reason: reason})
		assert.Contains(t, s.page(repoPages+"/policy"), "serverName shell")

		assert.Contains(t,
			s.refused("PUT", base+"/policy", `{"mcp": "", "managed_settings": {"allowedMcpServers": [{}]}}`),
			"allowedMcpServers[0]")
		assert.Contains(t, s.refused("PUT", base+"/policy", `{"agent": "on"}`), "must be")
		cleared := decode[policyAnswer](t, s.accepted("PUT", base+"/policy", `{"managed_settings": null}`))
		assert.Equal(t, policy.Disabled, cleared.MCP, "a refusal changes nothing")
		assert.Empty(t, cleared.ManagedSettings)
		s.accepted("PUT", base+"/policy", `{"mcp": ""}`)
	}
}

func TestThePolicyFormKeepsItsText(t *testing.T) {
	s := newSite(t)
	refused := s.post(orgPages+"/policy?do=policy", url.Values{"mcp": {"disabled"}, "managed_settings": {"{<b>"}})
	assert.Equal(t, http.StatusUnprocessableEntity, refused.status)
	assert.Regexp(t, `(?s)"disabled" selected>.*\{&lt;b&gt;</textarea>.*is not JSON`, refused.body)

	saved := s.post(orgPages+"/policy?do=policy",
		url.Values{"managed_settings": {"// Why\r\n{\"allowedMcpServers\": []}"}})
	assert.Regexp(t, `(?s)built-in servers only.*// Why\n\{`, s.page(saved.header.Get("Location")))
}

func TestAPolicyAboveSwitchesARepositoryOff(t *testing.T) {
	s := newSite(t)
	s.accepted("PUT", orgAPI+"/policy", `{"agent": "disabled"}`)
	const reason = "disabled by the organization's policy"
	assert.Contains(t, s.refused("POST", submitPath, `{"prompt": "Fix it"}`), reason)
	assert.Contains(t, s.refused("POST", "/api/repos", `{"name": "acme/shop"}`), reason)
	assert.Equal(t, false, decode[object](t, s.accepted("PATCH", repoAPI, `{"max_attempts": 3}`))["enabled"])
	assert.Contains(t, s.page("/tasks/new"), "Finish setting up first")
	assert.Contains(t, s.page("/settings/orgs")+s.page(orgPages), "Switched off")

	require.Equal(t, http.StatusSeeOther, s.post(repoPages, url.Values{"was": {"off"}}).status)
	s.accepted("PUT", orgAPI+"/policy", `{"agent": ""}`)
	s.accepted("POST", submitPath, `{"prompt": "Saving the form did not opt it out"}`)
}

func TestSavingAnInheritingRepositoryDoesNotEnableIt(t *testing.T) {
	s := newSite(t)
	_, err := s.Store.SaveRepository(t.Context(), store.Repository{Name: "Plain/Git", GitURL: "/srv/git"})
	require.NoError(t, err)
	s.accepted("PUT", "/api/orgs/plain/policy", `{"agent": "enabled"}`)
	assert.Contains(t, s.page("/tasks/new"), `<option value="Plain/Git">`)
	require.Equal(t, http.StatusSeeOther,
		s.post("/settings/repos/plain/git", url.Values{"enabled": {"on"}, "was": {"on"}}).status)
	s.accepted("PUT", "/api/orgs/plain/policy", `{"agent": ""}`)
	assert.NotContains(t, s.page("/tasks/new"), "Plain/Git")
}
