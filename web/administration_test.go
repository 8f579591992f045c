package web_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/resource"
)

// corporateDNS puts the names under corp.test on a private network, and all others on a public one.
type corporateDNS struct{}

func (corporateDNS) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	if strings.HasSuffix(host, ".corp.test") {
		return []netip.Addr{netip.MustParseAddr("10.0.0.7")}, nil
	}
	return []netip.Addr{netip.MustParseAddr("140.82.112.3")}, nil
}

func (s *site) stored(id string) task.Task {
	t, err := s.Store.Task(s.t.Context(), id)
	require.NoError(s.t, err)
	return t
}

func TestAnAdminRenamesAndRemovesARepository(t *testing.T) {
	m := newTeam(t)
	const before, after = "/api/repos/" + plainRepoName, "/api/repos/acme/tools"
	running := m.submitTo(plainRepoName, "Tidy up")
	owner := m.guest("Olga", "admin")
	original := decode[struct{ ID int64 }](t, m.accepted("GET", before, ""))

	assert.Contains(t, m.refused("POST", "/api/repos", `{"name": "ACME/plain", "git_url": "/elsewhere"}`), "in use")
	assert.Contains(t, m.post("/settings/repository", url.Values{"name": {plainRepoName}}).body, "in use")
	assert.Contains(t, m.refused("PATCH", before, `{"name": "acme/shop", "max_attempts": 7}`), "in use")
	assert.Contains(t, m.refused("PATCH", before, `{"name": "tools"}`), "owner/repo")
	assert.Contains(t, m.refused("PATCH", "/api/repos/"+repoName, `{"name": "acme/store"}`), "on GitHub")
	assert.Contains(t, owner.call("PATCH", before, `{"name": "acme/tools"}`).body, "Only an admin of Handoff")

	renamed := m.accepted("PATCH", before, `{"name": "acme/tools"}`)
	assert.Equal(t, original, decode[struct{ ID int64 }](t, renamed))
	assert.Equal(t, 1, decode[struct {
		Attempts int `json:"max_attempts"`
	}](t, renamed).Attempts, "a refused rename saves nothing")
	assert.Equal(t, "acme/tools", m.stored(running.ID).Repo)
	assert.Equal(t, http.StatusOK, owner.call("GET", after, "").status)

	assert.Equal(t, http.StatusConflict, m.api("DELETE", after, "").status)
	m.accepted("PATCH", after, `{"enabled": false}`)
	assert.Equal(t, http.StatusNoContent, m.api("DELETE", after, "").status)
	for _, path := range []string{before, after, "/api/agents/tasks/" + running.ID} {
		assert.Equal(t, http.StatusNotFound, m.api("GET", path, "").status, path)
	}
	m.accepted("POST", "/api/repos", fmt.Sprintf(`{"name": "acme/tools", "git_url": %q}`, m.shop.Dir))
	assert.Equal(t, http.StatusNotFound, owner.call("GET", after, "").status)

	m.accepted("PUT", orgAPI+"/policy", `{"agent": "enabled"}`)
	m.accepted("PATCH", "/api/repos/"+repoName, `{"enabled": false}`)
	assert.Contains(t, m.api("DELETE", "/api/repos/"+repoName, "").body, "would switch it on again")
}

func TestSwitchingOffAtAnyLevelStopsRunningTasks(t *testing.T) {
	for _, level := range []string{"/api", orgAPI, "/api/repos/" + repoName} {
		t.Run(level, func(t *testing.T) {
			s := newSite(t)
			working := s.startWork("")
			queued := s.submit("Later")
			s.accepted("PUT", "/api/orgs/acme-labs/policy", `{"agent": "disabled"}`)
			require.Equal(t, task.Working, s.stored(working.ID).Phase)

			s.accepted("PUT", level+"/policy", `{"agent": "disabled"}`)
			for _, id := range []string{working.ID, queued.ID} {
				assert.Equal(t, task.Stopped, s.stored(id).Phase)
				assert.Contains(t, s.stored(id).Reason, "switched the repository off")
			}
			require.NoError(t, working.lease.SaveStoppedTurn(t.Context(), store.Progress{}), "its last turn is kept")
		})
	}
}

func TestOnlyAnAdminOfHandoffAllowsAnInternalHost(t *testing.T) {
	m := newTeam(t)
	const rule = "https://pkg.corp.test/"
	owner := m.member("olga", githubtest.Admin)
	first, second := m.startWork("First"), m.startWork("Second")
	for _, w := range []*work{first, second} {
		w.save(store.Progress{Fact: task.RequestBlocked{Address: "pkg.corp.test:443", Rule: rule}})
	}
	page := "/tasks/" + first.ID
	knowingly := url.Values{"rule": {rule}, "private": {"on"}}

	assert.Contains(t, owner.post(page+"/allow-and-resume", knowingly).body, "Only an admin of Handoff can allow it")
	assert.NotContains(t, owner.page(page), "allow-and-resume")
	assert.Contains(t, m.post(page+"/allow-and-resume", url.Values{"rule": {rule}}).body, "nothing was allowed")
	assert.Empty(t, m.rulesInForce())
	assert.Empty(t, m.stored(first.ID).Inbox)

	added := owner.call("PATCH", "/api/repos/"+repoName, `{"custom_allowlist": ["`+rule+`"]}`)
	require.Equal(t, http.StatusOK, added.status)
	assert.Empty(t, m.stored(first.ID).Flags[0].AllowedBy, "a rule for public addresses does not lift it")

	assert.Contains(t, m.page(page), "Allow the internal host and resume")
	require.Equal(t, http.StatusSeeOther, m.post(page+"/allow-and-resume", knowingly).status)
	assert.Equal(t, []policy.Rule{{Text: rule, From: policy.FromRepository, ByAdmin: true}}, m.rulesInForce())
	assert.Len(t, m.stored(first.ID).Inbox, 1)

	second.save(store.Progress{Fact: task.RequestBlocked{Address: "10.1.2.3:80", PrivateRule: "http://10.1.2.3/"}})
	m.accepted("PUT", orgAPI+"/policy", `{"custom_allowlist": ["10.1.2.3"]}`)
	for _, flag := range m.stored(second.ID).Flags {
		assert.NotEmpty(t, flag.AllowedBy, flag.Address)
	}
	assert.Empty(t, m.stored(second.ID).Inbox, "marking a block tells the agent nothing")
}

func TestTheAuditLogNamesEveryItemAndFindsItByWords(t *testing.T) {
	s := newSite(t)
	search := func(words string) []resource.AuditEntry {
		return decode[resource.AuditList](t, s.accepted("GET", "/api/audit?q="+url.QueryEscape(words), "")).Entries
	}
	var rules []string
	for i := range 500 {
		rules = append(rules, fmt.Sprintf(`"host-%d.test"`, i))
	}
	s.accepted("PUT", "/api/policy", `{"custom_allowlist": [`+strings.Join(rules, ",")+`]}`)
	assert.NotEmpty(t, search("HOST-499.test added"))
	rules[25] = `"newcomer.test"`
	s.accepted("PUT", "/api/policy", `{"custom_allowlist": [`+strings.Join(rules, ",")+`]}`)
	found := search("newcomer")
	require.Len(t, found, 1)
	assert.Contains(t, found[0].Detail,
		"custom_allowlist: removed \"host-25.test\"\ncustom_allowlist: added \"newcomer.test\"")
	assert.NotContains(t, found[0].Detail, "host-26")
	assert.Empty(t, search("new%er"))

	created := s.submit("Polish the zebra")
	s.accepted("POST", "/api/agents/tasks/"+created.ID+"/stop", "")
	assert.Regexp(t, `(?s)Task stopped.*>Polish the zebra</a>`, s.page("/settings/audit?q=zebra+stopped"))
	_, err := s.Store.VerifyAudit(t.Context(), "")
	require.NoError(t, err)
}

func TestPausingAnAutomationLeavesItsOwner(t *testing.T) {
	m := newTeam(t)
	const api = "/api/repos/" + plainRepoName + "/automations"
	const page = "/settings/repos/" + plainRepoName + "/automations"
	added := m.guest("Olga", "admin").call("POST", api, `{"name": "Tidy", "prompt": "Tidy up", "cron": "@daily"}`)
	id := decode[resource.Automation](t, added.body).ID
	ownerAfter := func(change string) string {
		return decode[resource.Automation](t, m.accepted("PATCH", api+"/"+id, change)).Owner
	}
	assert.Equal(t, "Olga", ownerAfter(`{"paused": true}`))
	assert.Equal(t, "Olga", ownerAfter(`{"paused": false}`))
	assert.Regexp(t, `(?s)Owned by Olga.*Save and take it over`, m.page(page+"?edit="+id))
	assert.Equal(t, "Admin", ownerAfter(`{"prompt": "Something else"}`))
	assert.Contains(t, m.page("/settings/audit"), "Automation taken over")
}

func TestARefusedNoticeIsListedAndRedelivered(t *testing.T) {
	s := newSite(t)
	var repaired atomic.Bool
	ids := make(chan string, 3)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ids <- r.Header.Get("Webhook-Id")
		if !repaired.Load() {
			http.NotFound(w, r)
		}
	}))
	defer receiver.Close()
	webhook := "/api/webhooks/" +
		decode[struct{ ID string }](t, s.accepted("POST", "/api/webhooks", `{"url": "`+receiver.URL+`"}`)).ID
	only := func() resource.Delivery {
		list := decode[resource.DeliveryList](t, s.accepted("GET", webhook+"/deliveries", "")).Deliveries
		require.Len(t, list, 1)
		return list[0]
	}
	s.refused("POST", webhook+"/test", "")
	assert.Equal(t, "failed", only().State)
	assert.Regexp(t, `(?s)Latest deliveries.*404 Not Found.*Redeliver`, s.page("/settings/webhooks"))

	redeliver := webhook + "/deliveries/" + only().ID + "/redeliver"
	assert.Contains(t, s.refused("POST", redeliver, ""), "404")
	repaired.Store(true)
	s.accepted("POST", redeliver, "")
	assert.Equal(t, "delivered", only().State)
	assert.EqualValues(t, 3, only().Attempts)
	for range 3 {
		assert.Equal(t, only().ID, <-ids)
	}
	assert.Equal(t, http.StatusNotFound, s.api("POST", webhook+"/deliveries/none/redeliver", "").status)
}

func TestAnUnknownKeyIsRefusedOrNamed(t *testing.T) {
	s := newSite(t)
	for _, managed := range []string{
		`{"deniedMcpServer": []}`, `{"denied_mcp_servers": []}`, `{"deny": [{"serverName": "shell"}]}`,
		`{"permissions": {"deniedMcpServers": [{"serverName": "shell"}]}}`,
	} {
		assert.Contains(t, s.refused("PUT", "/api/policy", `{"managed_settings": `+managed+`}`), "would be ignored")
	}
	assert.Regexp(t, `Ignored keys.*telemetry`,
		s.accepted("PUT", "/api/policy", `{"managed_settings": {"telemetry": {"enabled": true}}}`))
	assert.Contains(t, s.accepted("PATCH", "/api/repos/"+repoName,
		`{"mcp_configuration": {"mcpServers": {}, "disabledServers": ["a"]}}`), "disabledServers")
	assert.Contains(t, s.accepted("POST", "/api/catalogue/servers", `{"name": "test.acme/docs", "version": "1.0.0",
		"description": "Docs", "remotes": [{"type": "sse", "url": "https://docs.test/", "header": [{"name": "A"}]}]}`),
		"remotes[0].header was left out")
	for call, body := range map[string]string{
		"PUT /api/policy":              `{"deniedMcpServers": []}`,
		"PATCH /api/repos/" + repoName: `{"permissions": {"denied": ["shell"]}}`,
		"PUT /api/budgets":             `{"mnoth": {}}`,
	} {
		method, path, _ := strings.Cut(call, " ")
		assert.GreaterOrEqual(t, s.api(method, path, body).status, http.StatusBadRequest, call)
	}
}
