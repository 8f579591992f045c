package delegate_test

import (
	"database/sql"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

// instanceAdmin is the actor who changes the settings.
var instanceAdmin = store.User{ID: 1, IsAdmin: true}

// world has services that know no repository yet, and a GitHub where the machine user can push only to acme/shop.
type world struct {
	services *app.Services
	t        *testing.T
	database string
	shop     *githubtest.Repo
	ada      githubtest.User
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	hub, err := githubtest.Start(t.TempDir())
	require.NoError(t, err)
	t.Cleanup(hub.Close)
	add := func(name string, bot githubtest.Permission) *githubtest.Repo {
		repo, err := hub.AddRepo(githubtest.RepoConfig{
			Name:   name,
			Files:  map[string]string{"README.md": "Hello\n"},
			Access: map[string]githubtest.Permission{"bot": bot, "ada": githubtest.Write},
		})
		require.NoError(t, err)
		return repo
	}
	add("acme/closed", githubtest.Read)
	w := &world{
		t:        t,
		database: filepath.Join(t.TempDir(), "handoff.db"),
		shop:     add("acme/shop", githubtest.Write),
		ada:      hub.AddUser("ada"),
	}
	db := storetest.Open(t, w.database)
	env := settings.Env{DataDir: t.TempDir(), GitHub: settings.GitHub{URL: hub.URL, Token: hub.AddUser("bot").Token}}
	w.services = app.New(db, env)
	return w
}

func (w *world) setAgent(scope store.Scope, agent string) {
	require.NoError(w.t,
		w.services.Repositories.SetPolicy(w.t.Context(), instanceAdmin, scope, admin.PolicyChange{Agent: &agent}))
}

func (w *world) submit(repo, prompt string) (task.Task, error) {
	return w.services.Tasks.Submit(w.t.Context(), store.User{ID: 1}, delegate.Submission{Repo: repo, Prompt: prompt})
}

// assign gives a new issue to the machine user, and returns the tasks that this starts.
func (w *world) assign(title, body, comment string) []task.Task {
	number, err := w.shop.OpenIssue(w.ada, title, body)
	require.NoError(w.t, err)
	require.NoError(w.t, w.shop.Comment(w.ada, number, comment))
	require.NoError(w.t, w.shop.Assign(w.ada, number, "bot"))
	reconciler := w.services.NewReconciler(0)
	require.NoError(w.t, reconciler.SyncIssue(w.t.Context(), store.IssueRef{Repo: "acme/shop", Number: number}))
	tasks, err := w.services.Store.Tasks(w.t.Context(), store.TaskFilter{Repo: "acme/shop", Issue: number})
	require.NoError(w.t, err)
	return tasks
}

func TestAnOrganizationEnablesWhatTheMachineUserCanPushTo(t *testing.T) {
	w := newWorld(t)
	_, err := w.submit("acme/shop", "Fix it")
	require.ErrorIs(t, err, store.ErrNotFound)

	w.setAgent("ACME", policy.Enabled)
	_, err = w.submit("acme/closed", "Fix it")
	require.ErrorContains(t, err, "cannot push")
	_, err = w.submit("acme/shop", "")
	require.ErrorContains(t, err, "empty")
	repos, err := w.services.Store.Repositories(t.Context())
	require.NoError(t, err)
	assert.Empty(t, repos, "a refusal stores nothing")

	first, err := w.submit("acme/SHOP", "Fix it")
	require.NoError(t, err)
	assert.Equal(t, []string{"acme/shop", "main"}, []string{first.Repo, first.BaseRef})

	w.setAgent("acme", "")
	_, err = w.submit("acme/shop", "Fix more")
	require.ErrorContains(t, err, "off until")
	_, err = w.services.Tasks.SendMessage(t.Context(), store.User{Name: "Ada"}, first.ID, "Go on")
	require.ErrorContains(t, err, "off until")
}

func TestARepositoryCanOptOutBeforeItsFirstUse(t *testing.T) {
	w := newWorld(t)
	w.setAgent("acme", policy.Enabled)
	w.setAgent("acme/shop", policy.Disabled)
	_, err := w.submit("acme/shop", "Fix it")
	require.ErrorContains(t, err, "disabled by the repository's policy")
	assert.Empty(t, w.assign("Fix it", "", "Please"))

	w.setAgent("acme/shop", "")
	assert.Len(t, w.assign("Fix it", "", "Please"), 1)
}

func TestAPolicyAboveForbidsEnabling(t *testing.T) {
	w := newWorld(t)
	w.setAgent(store.Instance, policy.Disabled)
	w.setAgent("acme", policy.Enabled)
	_, err := w.services.Repositories.EnableRepository(t.Context(), instanceAdmin, "acme/shop",
		admin.RepositoryChange{})
	require.ErrorContains(t, err, "disabled by the instance's policy")
	assert.Empty(t, w.assign("Fix it", "", "Please"))
}

func TestAnAssignmentFromBeforeTheEnablingStartsNothing(t *testing.T) {
	w := newWorld(t)
	w.setAgent("acme", policy.Enabled)
	// The time of the enabling is moved into the future, so that the assignment comes before it.
	db, err := sql.Open("sqlite", w.database)
	require.NoError(t, err)
	defer db.Close()
	_, err = db.Exec("UPDATE policies SET document = json_set(document, '$.agent_changed_at', ?)",
		time.Now().Add(time.Hour).Format(time.RFC3339))
	require.NoError(t, err)
	assert.Empty(t, w.assign("Fix it", "", "Please"))
}

func TestAnIssuesSecretsAreMaskedBeforeItsTaskIsStored(t *testing.T) {
	w := newWorld(t)
	w.setAgent("acme", policy.Enabled)
	_, err := w.services.Values.SetValue(t.Context(), "acme", admin.ValueChange{
		Name: "key", Secret: true, Text: new("hunter2"),
	})
	require.NoError(t, err)
	tasks := w.assign("Rotate hunter2", "It is hun\u200bter2", "Yes, hunter2")
	require.Len(t, tasks, 1)
	assert.Equal(t, "Resolve issue #1: Rotate ***\n\nIt is ***\n\n---\n\nComment by ada:\n\nYes, ***", tasks[0].Prompt)
	assert.NotContains(t, tasks[0].HeadRef, "hunter2")
}
