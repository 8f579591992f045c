package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/settings"
)

func TestTheLabelAndTheMentionsAreSetInTheFormAndTheAPI(t *testing.T) {
	s := newBareSite(t)
	s.signIn()
	hub, _ := standInRepository(t)
	require.NoError(t,
		s.Settings.SaveMachineUser(t.Context(), settings.GitHub{URL: hub.URL, Token: hub.AddUser("bot").Token}))
	require.Equal(t, http.StatusCreated, s.api("POST", "/api/repos", fmt.Sprintf(`{"name": %q}`, repoName)).status)
	page := "/settings/repos/" + repoName
	api := "/api/repos/" + repoName
	assert.Regexp(t, `(?s)name="trigger_label".*value="handoff".*value="/handoff @copilot"`, s.page(page))

	form := url.Values{"enabled": {"on"}, "trigger_label": {" agent "}, "trigger_mentions": {"/Fix, @agent /fix"}}
	require.Equal(t, http.StatusSeeOther, s.post(page, form).status)
	form.Set("trigger_mentions", "fix")
	assert.Contains(t, s.post(page, form).body,
		`aria-describedby="repository-trigger_mentions-help" aria-invalid="true"`)
	assert.Contains(t, s.refused("PATCH", api, fmt.Sprintf(`{"trigger_label": %q}`, strings.Repeat("x", 51))),
		"up to 50")
	assert.Subset(t, decode[object](t, s.accepted("PATCH", api, `{"max_attempts": 3}`)),
		object{"trigger_label": "agent", "trigger_mentions": []any{"/fix", "@agent"}})

	s.accepted("PATCH", api, `{"trigger_label": "", "trigger_mentions": []}`)
	assert.Subset(t, decode[object](t, s.api("GET", api, "").body),
		object{"trigger_label": "", "trigger_mentions": []any{}})
}
