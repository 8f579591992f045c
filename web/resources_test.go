package web_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/task"
)

func TestATasksLimitsAreSetOnTheEnvironmentPage(t *testing.T) {
	s := newSite(t)
	page := "/settings/repos/" + repoName + "/environment"
	form := url.Values{"memory_mib": {"2048"}, "cpus": {" 0.5 "}, "processes": {""}, "disk_mib": {"0"}}
	require.Equal(t, http.StatusSeeOther, s.post(page+"?do=limits", form).status)
	assert.Regexp(t, `(?s)value="2048".*value="0.5"`, s.page(page))

	form.Set("memory_mib", "4096")
	for _, bad := range []string{"many", "NaN", "Inf", "-1"} {
		form.Set("cpus", bad)
		assert.Contains(t, s.post(page+"?do=limits", form).body, "Give a number from 0.1", bad)
	}
	repo, err := s.Repositories.Repository(t.Context(), repoName)
	require.NoError(t, err)
	assert.Equal(t, task.Resources{MemoryMiB: 2048, CPUs: 0.5}, repo.Resources)
}
