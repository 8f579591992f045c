package web_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git/gittest"
)

func TestAddingARepositoryTakesItsChecksAndStartsOneBaseline(t *testing.T) {
	const setupFile = ".github/workflows/copilot-setup-steps.yml"
	const job = "on: workflow_dispatch\njobs:\n  copilot-setup-steps:\n    runs-on: ubuntu-latest\n"
	m := newTeam(t)
	for _, c := range []struct {
		name, setup, entered, check string
		baselines                   int
	}{
		{"acme/bare", "", "", "make test", 1},
		{"acme/entered", job + "    steps: [run: make]", "./own", "./own", 1},
		{"acme/root", job + "    steps: [run: sudo apt-get install jq]", "", "make test", 0},
		{"acme/database", job + "    services: {db: {image: postgres}}\n    steps: [run: make]", "", "make test", 0},
	} {
		files := map[string]string{"Makefile": "test:\n\ttrue\n"}
		if c.setup != "" {
			files[setupFile] = c.setup
		}
		form := url.Values{"name": {c.name}, "git_url": {gittest.New(t, files).Dir}, "check_run": {c.entered}}
		for range 2 {
			require.Equal(t, http.StatusSeeOther, m.post("/settings/repository", form).status)
		}
		repo, err := m.Store.Repository(t.Context(), c.name)
		require.NoError(t, err)
		require.Len(t, repo.Rules.Checks, 1, c.name)
		assert.Equal(t, c.check, repo.Rules.Checks[0].Run)
		baselines := func() int {
			tasks, err := m.Store.Tasks(t.Context(), store.TaskFilter{Repo: c.name})
			require.NoError(t, err)
			return len(tasks)
		}
		assert.Equal(t, c.baselines, baselines(), c.name)

		page := "/settings/repos/" + c.name
		assert.Equal(t, http.StatusSeeOther, m.post(page+"/environment?do=baseline", url.Values{}).status)
		assert.Equal(t, 1, baselines(), c.name)
		assert.Contains(t, m.page(page), "running the checks")
	}
	assert.NotContains(t, m.api("GET", "/api/insights", "").body, "acme/bare")
	assert.NotContains(t, m.page("/"), "Run the checks on main")
	assert.Contains(t, m.page("/settings/repos/acme/bare/suggested-setup"), "Write setup steps")
	assert.NotContains(t, m.page("/settings/repos/acme/root/suggested-setup"), "Write setup steps")
}

func TestThePageOfATaskWithoutAnAgentPromisesNone(t *testing.T) {
	m := newTeam(t)
	remote := gittest.New(t, map[string]string{"Makefile": "test:\n\ttrue\n"})
	form := url.Values{"name": {"acme/app"}, "git_url": {remote.Dir}, "check_run": {"make test"}}
	require.Equal(t, http.StatusSeeOther, m.post("/settings/repository", form).status)
	require.Equal(t, http.StatusCreated, m.api("POST", "/api/repos/acme/app/environment/test", "{}").status)

	tasks, err := m.Store.Tasks(t.Context(), store.TaskFilter{Repo: "acme/app"})
	require.NoError(t, err)
	require.Len(t, tasks, 2)
	for _, started := range tasks {
		page := m.page("/tasks/" + started.ID)
		assert.NotContains(t, page, "Not read yet")
		assert.NotContains(t, page, "when the agent has finished")
		if started.IsBaseline() {
			assert.Contains(t, page, "runs after the setup steps")
			passed := task.BaselineFinished{Results: []task.CheckResult{{Name: "test", Passed: true}}}
			_, err := m.Store.Apply(t.Context(), started.ID, passed)
			require.NoError(t, err)
			assert.NotContains(t, m.page("/tasks/"+started.ID), "does not verify")
		} else {
			assert.Contains(t, page, "A test of the setup steps runs no checks.")
		}
	}
}

func TestTheAPIStartsOneBaselineWhichDoesNotHoldUpRemoval(t *testing.T) {
	s := newBareSite(t)
	remote := gittest.New(t, map[string]string{"Makefile": "test:\n\ttrue\n"})
	for fields, want := range map[string]int{`"checks": [{"run": "make"}]`: 1, `"baseline": false`: 0} {
		for range 2 {
			added := s.api("POST", "/api/repos", `{"name": "acme/app", "git_url": "`+remote.Dir+`", `+fields+`}`)
			require.Equal(t, http.StatusCreated, added.status, added.body)
		}
		tasks, err := s.Store.Tasks(t.Context(), store.TaskFilter{Repo: "acme/app", Lane: task.NoLane})
		require.NoError(t, err)
		assert.Len(t, tasks, want)
		require.Equal(t, http.StatusNoContent, s.api("DELETE", "/api/repos/acme/app", "").status)
	}
}
