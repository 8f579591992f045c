package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/task"
)

func TestEveryDeclaredSettingWorksInTheAPIAndTheForm(t *testing.T) {
	s := newSite(t)
	const api, page = "/api/repos/" + repoName, "/settings/repos/" + repoName
	// The texts below must be valid for every setting, and some name a model or an engine.
	for _, name := range []string{"first/", "second/"} {
		require.NoError(t, s.Settings.SaveModel(t.Context(), settings.Model{Alias: name}))
		require.NoError(t, s.Settings.ChangeEngines(t.Context(), func(engines *[]settings.Engine) error {
			*engines = append(*engines, settings.Engine{Name: name})
			return nil
		}))
	}
	assert.Contains(t, s.api("PATCH", api, `{"review_model": "third"}`).body, "The models in Settings are: small")
	for _, setting := range admin.RepositorySettings {
		patch := func(value any) reply { return s.api("PATCH", api, fmt.Sprintf(`{%q: %v}`, setting.Name, value)) }
		stored := func() any { return decode[map[string]any](t, s.page(api))[setting.Name] }
		post := func(value any) {
			got := s.post(page, url.Values{"was": {"on"}, "enabled": {"on"}, setting.Name: {fmt.Sprint(value)}})
			require.Equal(t, http.StatusSeeOther, got.status, setting.Name)
		}
		assert.Equal(t, http.StatusUnprocessableEntity, patch(`["a list"]`).status, setting.Name)

		if setting.Kind() == admin.TextKind {
			first, second := "first/", "second/"
			if setting.Name == "effort" {
				first, second = "low", "high"
			}
			require.Equal(t, http.StatusOK, patch(`"`+first+`"`).status, setting.Name)
			assert.Regexp(t, `name="`+setting.Name+`"[^>]* value="`+first+`"`, s.page(page))
			post(second)
			assert.Equal(t, second, stored(), setting.Name)
			continue
		}
		assert.Equal(t, http.StatusUnprocessableEntity, patch(`"text"`).status, setting.Name)
		if setting.Kind() == admin.SwitchKind {
			require.Equal(t, http.StatusOK, patch(true).status, setting.Name)
			assert.Equal(t, true, stored(), setting.Name)
			assert.Regexp(t, `name="`+setting.Name+`"[^>]* checked`, s.page(page))
			post("")
			assert.Equal(t, false, stored(), setting.Name)
			continue
		}
		require.Equal(t, http.StatusOK, patch(setting.Max).status, setting.Name)
		assert.Equal(t, http.StatusOK, patch("null").status, setting.Name)
		assert.Contains(t, patch(setting.Max+1).body, `"field":"`+setting.Name+`"`)
		assert.Contains(t, patch(setting.Min-1).body, `"field":"`+setting.Name+`"`)
		assert.EqualValues(t, setting.Max, stored(), setting.Name)
		assert.Regexp(t, fmt.Sprintf(`name=%q[^>]* value="%d"`, setting.Name, setting.Max), s.page(page))
		post(setting.Min)
		assert.EqualValues(t, setting.Min, stored(), setting.Name)
	}
}

func TestToolsAreSwitchedInTheAPIAndTheForm(t *testing.T) {
	s := newSite(t)
	const api, page = "/api/repos/" + repoName, "/settings/repos/" + repoName
	patch := func(tools string) int { return s.api("PATCH", api, `{"enabled_tools": `+tools+`}`).status }
	stored := func() task.Tools {
		return decode[struct {
			Tools task.Tools `json:"enabled_tools"`
		}](t, s.page(api)).Tools
	}
	require.Equal(t, http.StatusOK, patch(`{"secret_scanning": true, "codeql": true, "copilot_code_review": true}`))
	require.Equal(t, http.StatusOK, patch(`{"codeql": false, "dependency_vulnerability_checks": false}`))
	assert.Equal(t, task.Tools{SecretScanning: true, SecondOpinion: true}, stored())
	assert.Equal(t, http.StatusUnprocessableEntity, patch(`{"code_ql": true}`))
	assert.Equal(t, http.StatusUnprocessableEntity, patch(`{"codeql": "yes"}`))
	assert.Regexp(t, `name="enabled_tools.copilot_code_review"[^>]* checked`, s.page(page))
	assert.NotRegexp(t, `name="enabled_tools.codeql"[^>]* checked`, s.page(page))

	s.post(page, url.Values{"was": {"on"}, "enabled": {"on"}, "push_approval": {"always"}})
	assert.Zero(t, stored(), "a repository with every tool off is not taken for one from before there were tools")
	assert.Contains(t, s.page("/api/audit"), "rules.enabled_tools.copilot_code_review: true → false")
}
