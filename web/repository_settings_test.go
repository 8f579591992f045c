package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
)

func TestEveryDeclaredSettingWorksInTheAPIAndTheForm(t *testing.T) {
	s := newSite(t)
	const api, page = "/api/repos/" + repoName, "/settings/repos/" + repoName
	for _, setting := range admin.RepositorySettings {
		patch := func(value any) reply { return s.api("PATCH", api, fmt.Sprintf(`{%q: %v}`, setting.Name, value)) }
		stored := func() any { return decode[map[string]any](t, s.page(api))[setting.Name] }
		post := func(value any) {
			got := s.post(page, url.Values{"was": {"on"}, "enabled": {"on"}, setting.Name: {fmt.Sprint(value)}})
			require.Equal(t, http.StatusSeeOther, got.status, setting.Name)
		}
		assert.Equal(t, http.StatusUnprocessableEntity, patch(`["a list"]`).status, setting.Name)

		if setting.Kind() == admin.TextKind {
			require.Equal(t, http.StatusOK, patch(`"first/"`).status, setting.Name)
			assert.Regexp(t, `name="`+setting.Name+`"[^>]* value="first/"`, s.page(page))
			post("second/")
			assert.Equal(t, "second/", stored(), setting.Name)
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
