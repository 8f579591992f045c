package trigger_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/store"
)

func (w *world) setPolicy(owner store.Scope, agent string) {
	w.ok(w.services.Repositories.SetPolicy(w.ctx, instanceAdmin, owner, admin.PolicyChange{Agent: &agent}))
}

// useApp replaces the machine user with an App that is installed on the repository.
func (w *world) useApp() *githubtest.App {
	w.services.Settings.Env.GitHub.Token = "" // This comes first, because the installation's webhook reads it.
	app := w.hub.AddApp(githubtest.AppConfig{})
	app.Install(w.repo)
	w.ok(w.services.Settings.SaveGitHubApp(w.ctx, w.hub.URL,
		&github.App{ID: app.ID, Slug: app.Slug, PrivateKey: app.PrivateKey}))
	return app
}

func (w *world) addRepo(name string) *githubtest.Repo {
	repo, err := w.hub.AddRepo(githubtest.RepoConfig{
		Name:   name,
		Files:  map[string]string{"README.md": "Another\n"},
		Access: map[string]githubtest.Permission{"ada": githubtest.Write, "bot": githubtest.Write},
	})
	w.ok(err)
	return repo
}

func (w *world) request(in *githubtest.Repo) {
	_, err := in.OpenIssue(w.ada, "Wrong price", "/handoff")
	w.ok(err)
}

func (w *world) stored(name string) store.Repository {
	repo, err := w.services.Store.Repository(w.ctx, name)
	w.ok(err)
	return repo
}

// hearers are the ways in which Handoff hears of a rename even if the old name does not redirect.
var hearers = map[string]func(*world){
	"a webhook": func(w *world) { w.hub.ReleaseDeliveries() },
	"a listing": func(w *world) {
		w.reconciler.PollInterval = time.Nanosecond
		w.poll()
	},
}

func TestARenameKeepsEverythingAndReplaysNothing(t *testing.T) {
	hearers := map[string]func(*world){
		"a webhook":  hearers["a webhook"],
		"a listing":  hearers["a listing"],
		"a redirect": func(w *world) { w.poll() },
	}
	for name, hear := range hearers {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.setPolicy("acme", policy.Enabled)
			w.configure(admin.RepositoryChange{PushApproval: new("always")})
			w.request(w.repo)
			first := w.poll()[0]

			w.hub.HoldDeliveries()
			w.ok(w.repo.Rename("acme/store"))
			hear(w)
			moved := w.one()
			assert.Equal(t, "acme/store", moved.Repo)
			assert.Equal(t, w.repo.URL+"/issues/1", moved.Issue.URL)
			assert.Equal(t, first.UpdatedAt, moved.UpdatedAt)

			w.ok(w.repo.Comment(w.ada, 1, "Any news?"))
			w.request(w.repo)
			w.hub.ReleaseDeliveries()
			tasks := w.poll()
			require.Len(t, tasks, 2)
			assert.Equal(t, unread(first), unread(tasks[0]))
			assert.Equal(t, "always", tasks[1].Rules.PushApproval)
		})
	}
}

func TestAnOptOutOutlastsARename(t *testing.T) {
	for name, hear := range hearers {
		for _, repo := range []string{"known by ID", "stored by an older version"} {
			t.Run(name+"/"+repo, func(t *testing.T) {
				w := newWorld(t)
				w.setPolicy("acme", policy.Enabled)
				w.configure(admin.RepositoryChange{Agent: new(policy.Disabled)})
				if repo != "known by ID" {
					w.repo = w.addRepo("acme/old")
					_, err := w.services.Store.SaveRepository(w.ctx, store.Repository{Name: "acme/old", OptedOut: true})
					w.ok(err)
				}
				w.hub.HoldDeliveries()
				w.ok(w.repo.Rename("acme/store"))
				w.request(w.repo)
				hear(w)
				assert.Empty(t, w.settle())
				assert.True(t, w.stored("acme/store").OptedOut)
			})
		}
	}
}

func TestARepositoryThatTakesAnOldNameInheritsNothing(t *testing.T) {
	for name, hear := range hearers {
		for _, fate := range []string{"renamed", "renamed under the App", "deleted"} {
			t.Run(name+"/"+fate, func(t *testing.T) {
				w := newWorld(t)
				install := func(...*githubtest.Repo) {}
				if fate == "renamed under the App" {
					install = w.useApp().Install
				}
				w.setPolicy("acme", policy.Enabled)
				w.configure(admin.RepositoryChange{PushApproval: new("never")})
				w.request(w.repo)
				w.one()
				old := w.stored(repoName)

				w.hub.HoldDeliveries()
				oldName := "acme/attic"
				if fate == "deleted" {
					oldName = store.ReplacedName(repoName, w.repo.ID())
					w.repo.Delete()
				} else {
					w.ok(w.repo.Rename(oldName))
				}
				heir := w.addRepo(repoName)
				install(heir)
				w.request(heir)
				hear(w)

				tasks := w.settle()
				require.Len(t, tasks, 2)
				assert.Equal(t, []string{oldName, repoName}, []string{tasks[0].Repo, tasks[1].Repo})
				assert.Equal(t, old.ID, w.stored(oldName).ID)
				assert.Empty(t, w.stored(repoName).Rules.PushApproval)
				assert.NotEqual(t, old.MirrorID, w.stored(repoName).MirrorID)
			})
		}
	}
}

func TestTwoRepositoriesSwapNames(t *testing.T) {
	w := pollingWorld(t)
	other := w.addRepo("acme/other")
	second, err := w.services.Repositories.EnableRepository(w.ctx, instanceAdmin, other.Name, admin.RepositoryChange{})
	first := w.stored(repoName)
	w.ok(err, w.repo.Rename("acme/aside"), other.Rename(repoName), w.repo.Rename("acme/other"))
	w.poll()
	assert.Equal(t, first.ID, w.stored("acme/other").ID)
	assert.Equal(t, second.ID, w.stored(repoName).ID)
}

func TestATransferComesUnderTheNewOwnersPolicy(t *testing.T) {
	w := newWorld(t)
	w.setPolicy("closed", policy.Disabled)
	w.setPolicy("open", policy.Enabled)
	w.ok(w.repo.Rename("closed/shop"))
	w.request(w.repo)
	require.Empty(t, w.settle())

	// GitHub's times are in whole seconds, so the transfer has to come in a later one than the request.

	made := time.Now().Truncate(time.Second)
	require.Eventually(t, func() bool { return time.Since(made) > time.Second }, time.Minute, 20*time.Millisecond)
	w.ok(w.repo.Rename("open/shop"), w.repo.Comment(w.ada, 1, "Any news?"))
	require.Empty(t, w.settle(), "a request that did not count then does not count now")
	w.request(w.repo)
	assert.Equal(t, "open/shop", w.one().Repo)
}

func TestARenameThatChangesOnlyLetterCaseIsFollowed(t *testing.T) {
	w := newWorld(t)
	w.request(w.repo)
	first := w.poll()[0]
	w.ok(w.repo.Rename("acme/Shop"))
	_, err := w.reconciler.Identities.Resolve(w.ctx, first.Repo)
	w.ok(err)
	assert.Equal(t, "acme/Shop", w.stored("acme/shop").Name)
	tasks := w.poll()
	require.Len(t, tasks, 1)
	assert.Equal(t, "acme/Shop", tasks[0].Repo)
}

func TestARepositoryThatTheAppCannotActInSaysWhy(t *testing.T) {
	w := newWorld(t)
	app := w.useApp()
	warning := func() admin.RepositoryWarning {
		warnings := admin.Probe(w.ctx, w.services.Settings, w.stored("acme/shop"))
		require.NotEmpty(t, warnings)
		return warnings[0]
	}
	w.ok(w.services.Settings.SaveAllowedOwners(w.ctx, []string{"friends"}))
	assert.Contains(t, warning().Message, "acme is not an allowed owner")
	assert.Contains(t, warning().Fix, "add acme under Allowed owners")

	w.hub.HoldDeliveries()
	w.ok(w.repo.Rename("other/shop"))
	assert.Contains(t, warning().Message, "acme/shop has moved on GitHub, and the GitHub App is not installed")
	app.Install(w.repo)
	assert.Contains(t, warning().Message, "has moved on GitHub, and other is not an allowed owner")
}
