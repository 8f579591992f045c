package trigger_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/github/githubtest"
)

func TestAProbeSaysWhatWillGetInTheWay(t *testing.T) {
	w := newWorld(t)
	probe := func() string { return fmt.Sprint(admin.Probe(w.ctx, w.services.Settings, w.stored(repoName))) }
	assert.Equal(t, "[]", probe())

	w.repo.AddRuleset(githubtest.Ruleset{Branches: "main", OtherRules: []string{"required_signatures"}})
	w.repo.AddRuleset(githubtest.Ruleset{Branches: "copilot/*", RestrictCreation: true})
	w.hub.Inject(githubtest.Fault{Path: "/check-runs", Status: 403, Times: 1})
	assert.Regexp(t, "cannot read checks.*create a branch.*requires signed commits", probe())

	app := w.useApp()
	assert.Contains(t, probe(), "lacks these permissions: secret_scanning_alerts: read.")
	assert.NotContains(t, probe(), "signed commits")
	w.services.Settings.Env.SigningKey = "key"
	_, err := w.services.Repositories.EnableRepository(
		w.ctx,
		instanceAdmin,
		w.addRepoFor(app),
		admin.RepositoryChange{},
	)
	require.ErrorContains(t, err, "only for a machine user")
	app.Uninstall(w.repo)
	assert.Contains(t, probe(), "not installed")
}

func (w *world) addRepoFor(app *githubtest.App) string {
	repo := w.addRepo("acme/other")
	app.Install(repo)
	return repo.Name
}
