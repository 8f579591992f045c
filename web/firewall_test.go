package web_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func (s *site) rulesInForce() []policy.Rule {
	_, stack, err := s.Repositories.Policy(s.t.Context(), repoName)
	require.NoError(s.t, err)
	return stack.Rules()
}

func TestAnOrganizationDecidesOnTheFirewallOrLeavesItOpen(t *testing.T) {
	s := newSite(t)
	assert.Subset(t, decode[object](t, s.accepted("GET", repoAPI, "")), object{
		"is_firewall_enabled":                       true,
		"is_firewall_recommended_allowlist_enabled": true,
		"custom_allowlist":                          []any{},
	})
	s.accepted("PATCH", repoAPI, `{"is_firewall_enabled": false, "custom_allowlist": ["Packages.Example"]}`)
	assert.Subset(t,
		decode[object](t, s.accepted("PATCH", repoAPI, `{"is_firewall_recommended_allowlist_enabled": false}`)), object{
			"is_firewall_enabled":                       false,
			"is_firewall_recommended_allowlist_enabled": false,
			"custom_allowlist":                          []any{"packages.example"},
		})

	s.accepted("PUT", orgAPI+"/policy",
		`{"firewall": "enabled", "repository_rules": "disabled", "custom_allowlist": ["org.example"]}`)
	assert.Equal(t, true,
		decode[object](t, s.accepted("PATCH", repoAPI, `{"is_firewall_enabled": true}`))["is_firewall_enabled"])
	assert.Equal(t, []policy.Rule{{Text: "org.example", From: policy.FromOrganization, ByAdmin: true}},
		s.rulesInForce())
	assert.Contains(t, s.refused("PATCH", repoAPI, `{"is_firewall_enabled": false, "max_attempts": 7}`),
		"enabled by the organization's policy")
	assert.Contains(t, s.refused("PATCH", repoAPI, `{"custom_allowlist": ["more.example"]}`),
		"disabled by the organization's policy")
	assert.NotContains(t, s.accepted("PATCH", repoAPI, `{"custom_allowlist": []}`), `"max_attempts":7`,
		"a refusal changes nothing")
	assert.Contains(t, s.refused("PUT", orgAPI+"/policy", `{"firewall": "off"}`), "must be")
	assert.Contains(t, s.accepted("GET", repoAPI+"/policy", ""), `"value":"org.example","from":"organization"`)
	assert.Regexp(t, `name="firewall"[^>]* disabled`, s.page(repoPages+"/firewall"))
}

func TestAPastedAllowlistIsCleanedOrRefusedByLine(t *testing.T) {
	s := newSite(t)
	pasted := "\ufeff# Ours\r\nPKG.example  # the mirror\r\n\r\npkg.example\r\nHTTPS://Files.example/Team\r\n"
	require.Equal(t, http.StatusSeeOther,
		s.post(orgPages+"/firewall?do=firewall", url.Values{"custom_allowlist": {pasted}}).status)
	assert.Equal(t, []string{"pkg.example", "https://files.example/Team/"},
		decode[policyAnswer](t, s.accepted("GET", orgAPI+"/policy", "")).CustomAllowlist)

	refused := s.post(orgPages+"/firewall?do=firewall",
		url.Values{"custom_allowlist": {"ok.example\r\nfiles.example/<b>"}})
	assert.Equal(t, http.StatusUnprocessableEntity, refused.status)
	assert.Regexp(t, `(?s)&lt;b&gt;</textarea>.*Line 2: .*starts with https://`, refused.body)
}

func TestOnlyAnInstanceAdminOpensTheWorkersNetwork(t *testing.T) {
	m := newTeam(t)
	owner := m.member("owner", githubtest.Admin)
	const servers = `{"mcp_configuration": {"mcpServers": {
		"a": {"type": "http", "url": "https://theirs.example/", "tools": ["*"]}`
	require.Equal(t, http.StatusOK,
		owner.call("PATCH", repoAPI, servers+`}}, "custom_allowlist": ["theirs.example"]}`).status)
	m.accepted("PATCH", repoAPI, servers+`, "b": {"type": "http", "url": "https://ours.example/", "tools": ["*"]}}},
		"custom_allowlist": ["theirs.example", "ours.example"]}`)
	require.Equal(t, http.StatusOK, owner.call("PUT", repoAPI+"/policy",
		`{"custom_allowlist": ["theirs.example", "ours.example", "more.example"]}`).status)

	assert.Equal(t, []string{"ours.example"},
		decode[policyAnswer](t, m.accepted("GET", repoAPI+"/policy", "")).AdminRules)
	repo, err := m.Store.Repository(t.Context(), repoName)
	require.NoError(t, err)
	assert.Equal(t, []string{"https://ours.example/"}, repo.AdminServerURLs)
}

func TestATasksPageShowsItsFlagsAsTextAndAllowsOne(t *testing.T) {
	s := newSite(t)
	w := s.startWork("Fetch it")
	w.save(store.Progress{Fact: task.SetupFinished{Failure: "The step npm ci failed."}})
	w.save(store.Progress{Fact: task.RequestBlocked{
		Address: "blocked.test:443",
		Reason:  "it is not listed",
		Source:  "the agent's command",
		Command: "curl <b>",
		Rule:    "https://blocked.test/",
	}})
	path := "/tasks/" + w.ID
	assert.Regexp(t, `(?s)npm ci failed.*blocked\.test:443.*curl &lt;b&gt;.*Allow and resume`, s.page(path))

	allow := url.Values{"rule": {"https://blocked.test/"}}
	s.accepted("PUT", orgAPI+"/policy", `{"repository_rules": "disabled"}`)
	assert.Contains(t, s.post(path+"/allow-and-resume", allow).body, "disabled by the organization")
	s.accepted("PUT", orgAPI+"/policy", `{"repository_rules": ""}`)
	require.Equal(t, http.StatusSeeOther, s.post(path+"/allow-and-resume", allow).status)
	assert.Equal(t, []policy.Rule{{Text: "https://blocked.test/", From: policy.FromRepository}}, s.rulesInForce())
	assert.Regexp(t, `(?s)The firewall now allows.*added the rule`, s.page(path))
	assert.Equal(t, http.StatusUnprocessableEntity, s.post(path+"/allow-and-resume", allow).status,
		"a second click sends no second message")
}
