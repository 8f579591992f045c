package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/settings"
)

const (
	repoAPI, orgAPI     = "/api/repos/" + repoName, "/api/orgs/acme"
	repoPages, orgPages = "/settings/repos/" + repoName, "/settings/orgs/acme"
)

// accepted makes a call that must succeed, and returns its answer.
func (s *site) accepted(method, path, body string) string {
	s.t.Helper()
	got := s.api(method, path, body)
	require.Less(s.t, got.status, 300, got.body)
	return got.body
}

// refused makes a call that must give 422, and returns the message.
func (s *site) refused(method, path, body string) string {
	s.t.Helper()
	got := s.api(method, path, body)
	require.Equal(s.t, http.StatusUnprocessableEntity, got.status, got.body)
	return decode[refusal](s.t, got.body).Message
}

func (s *site) values() []settings.Value {
	repo, err := s.Repositories.Repository(s.t.Context(), repoName)
	require.NoError(s.t, err)
	values, err := s.Settings.Values(s.t.Context(), repo)
	require.NoError(s.t, err)
	return values
}

func TestASecretIsNeverReadBack(t *testing.T) {
	s := newSite(t)
	shown := s.accepted("PUT", repoAPI+"/secrets/copilot_mcp_key", `{"value": "hunter2\r\n"}`) + s.accepted("PUT",
		orgAPI+"/secrets/shared", `{"value": "hunter2"}`)
	assert.Equal(t, []settings.Value{
		{Name: "SHARED", Value: "hunter2", Secret: true},
		{Name: "COPILOT_MCP_KEY", Value: "hunter2", Secret: true},
	},
		s.values())
	for _, path := range []string{
		repoAPI + "/secrets", repoAPI + "/secrets/COPILOT_MCP_KEY", repoAPI + "/variables", orgAPI + "/secrets",
	} {
		shown += s.accepted("GET", path, "")
	}
	assert.Equal(t, http.StatusNotFound, s.api("GET", repoAPI+"/variables/COPILOT_MCP_KEY", "").status)
	shown += s.refused("PUT", repoAPI+"/variables/COPILOT_MCP_KEY", `{}`) + s.refused("PUT", repoAPI+"/secrets/KEY",
		`{"value": ["hunter2"]}`)
	shown += s.page(repoPages+"/secrets?edit=COPILOT_MCP_KEY") + s.page(orgPages+"/secrets?edit=SHARED")
	shown += s.post(repoPages+"/secrets?do=secret", url.Values{"name": {"PATH"}, "value": {"hunter3"}}).body
	shown += s.post(repoPages+"/mcp?do=mcp",
		url.Values{"mcp_configuration": {`{"a": {"command": "run", "args": ["hunter2"]}}`}}).body
	assert.NotContains(t, shown, "hunter")
	for _, expected := range []string{
		`"reaches":"mcp"`, `"reaches":"shell"`, "MCP only", "PATH is reserved", "holds the value of a stored secret",
	} {
		assert.Contains(t, shown, expected)
	}
	for _, file := range []string{s.database, s.database + "-wal"} {
		stored, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.NotContains(t, string(stored), "hunter2")
	}
}

func TestARepositoryGetsItsOrganizationsValuesUnlessItHasItsOwn(t *testing.T) {
	s := newSite(t)
	s.accepted("PUT", orgAPI+"/secrets/BOTH", `{"value": "theirs"}`)
	s.accepted("PUT", repoAPI+"/variables/both", `{"value": "a\r\nb\n"}`)
	s.accepted("PUT", orgAPI+"/secrets/CHOSEN", `{"value": "first", "selected_repositories": ["SHOP"]}`)
	s.accepted("PUT", orgAPI+"/secrets/ELSEWHERE", `{"value": "first", "selected_repositories": ["acme/docs"]}`)
	s.accepted("PUT", orgAPI+"/secrets/NOWHERE", `{"value": "first", "visibility": "selected"}`)
	s.accepted("PUT", "/api/orgs/other/secrets/FOREIGN", `{"value": "first"}`)
	own := settings.Value{Name: "BOTH", Value: "a\nb"}
	chosen := settings.Value{Name: "CHOSEN", Value: "first", Secret: true}
	assert.Equal(t, []settings.Value{chosen, own}, s.values())
	assert.Contains(t, s.page(repoPages+"/secrets"), "Overridden here")

	s.accepted("PUT", orgAPI+"/secrets/ELSEWHERE", `{"value": "second"}`)
	s.post(orgPages+"/secrets?do=secret", url.Values{"name": {"elsewhere"}, "value": {"third"}})
	assert.Len(t, s.values(), 2, "a new value does not widen access")
	s.post(orgPages+"/secrets?do=secret", url.Values{"editing": {"ELSEWHERE"}, "was_selected": {"acme/docs"}})
	s.accepted("DELETE", orgAPI+"/secrets/chosen", "")
	assert.Equal(t, []settings.Value{{Name: "ELSEWHERE", Value: "third", Secret: true}, own}, s.values())
	assert.Equal(t, http.StatusNotFound, s.api("DELETE", repoAPI+"/secrets/BOTH", "").status, "it is a variable")
}

func TestBadValuesAreRefusedWithTheCause(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{
		"path", "HOME", "LD_PRELOAD", "BASH_ENV", "GIT_DIR", "GITHUB_TOKEN", "HANDOFF_SANDBOX", "https_proxy",
	} {
		assert.Contains(t, s.refused("PUT", repoAPI+"/variables/"+name, `{"value": "some"}`), "reserved", name)
	}
	for _, c := range [][3]string{
		{repoAPI + "/secrets/1ST", `{"value": "some"}`, "start with a digit"},
		{repoAPI + "/secrets/KEY", `{"value": "abc\n"}`, "at least 4"},
		{repoAPI + "/secrets/KEY", `{}`, "needs a value"},
		{repoAPI + "/secrets/KEY", `{"value": "some\u0000"}`, "NUL"},
		{
			repoAPI + "/secrets/KEY", `{"value": "` + strings.Repeat("x", admin.MaxValueBytes+1) + `"}`,
			"the limit is 49152",
		},
		{repoAPI + "/secrets/KEY", `{"value": "some", "visibility": "all"}`, "Only an organization's"},
		{
			orgAPI + "/secrets/KEY", `{"value": "some", "selected_repositories": ["other/shop"]}`,
			"not the name of a repository of acme",
		},
		{"/api/orgs/-/secrets/KEY", `{"value": "some"}`, "cannot be one"},
	} {
		assert.Contains(t, s.refused("PUT", c[0], c[1]), c[2])
	}
	assert.Equal(t, http.StatusNotFound,
		s.api("PUT", "/api/repos/acme/unknown/secrets/KEY", `{"value": "some"}`).status)

	large := `{"value": "` + strings.Repeat("x", admin.MaxValueBytes) + `"}`
	for i := range admin.MaxValues {
		s.accepted("PUT", fmt.Sprint(repoAPI, "/variables/V", i), `{"value": ""}`)
	}
	assert.Contains(t, s.refused("PUT", repoAPI+"/secrets/KEY", `{"value": "some"}`), "which is the limit")
	for i := range 5 {
		s.accepted("PUT", fmt.Sprint(repoAPI, "/variables/V", i), large)
	}
	assert.Contains(t, s.refused("PUT", repoAPI+"/variables/V5", large), "together")
}

func TestSecretsInWhatPeopleSendAreMasked(t *testing.T) {
	s := newSite(t)
	s.accepted("PUT", repoAPI+"/secrets/KEY", `{"value": "hunter2"}`)
	w := s.startWork("Use hunter2")
	s.accepted("POST", "/api/agents/tasks/"+w.ID+"/messages", `{"prompt": "I said hunter2"}`)
	stored, err := s.Store.Task(t.Context(), w.ID)
	require.NoError(t, err)
	assert.Equal(t, []string{"Use ***", "I said ***"}, []string{stored.Prompt, stored.Inbox[0].Text})
	assert.NotContains(t, fmt.Sprint(stored)+s.accepted("GET", "/api/agents/tasks/"+w.ID+"/events", ""), "hunter2")
}

func TestASecretInAnAnswerIsMasked(t *testing.T) {
	s := newSite(t)
	s.accepted("PUT", orgAPI+"/secrets/KEY", `{"value": "hunter2"}`)
	w := s.waitingOn(whichDatabase)
	s.accepted("POST", "/api/agents/tasks/"+w.ID+"/answer", `{"question_id": "q1", "answer": "The one at hunter2"}`)
	assert.Equal(t, "The one at ***", s.answersOf(w)["q1"].Text)
}

func TestABodyMayStartWithAByteOrderMark(t *testing.T) {
	s := newSite(t)
	assert.Contains(t, s.accepted("PUT", repoAPI+"/variables/REGION", "\uFEFF"+`{"value": "north"}`), "north")
}
