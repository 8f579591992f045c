package trigger_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/policy"
)

func pollingWorld(t *testing.T) *world {
	w := newWorld(t)
	w.hub.SetWebhook("", "")
	return w
}

func TestHistoryFromBeforeTheEnablingIsNotReplayed(t *testing.T) {
	w := pollingWorld(t)
	w.hub.SetClockOffset(-time.Minute)
	number := w.issue(w.ada)
	w.ok(w.repo.Assign(w.ada, number, "bot"), w.repo.Label(w.ada, number, "handoff"),
		w.repo.Comment(w.ada, number, "@bot fix it"))
	w.hub.SetClockOffset(0)
	assert.Empty(t, w.poll())
	w.ok(w.repo.Comment(w.ada, number, "Any news?"))
	assert.Empty(t, w.poll())
}

func TestThePollerCatchesUpAndThenCostsNothing(t *testing.T) {
	w := pollingWorld(t)
	w.hub.SetPageLimit(2)
	for hour := range 5 {
		w.hub.SetClockOffset(time.Duration(hour) * time.Hour)
		w.ok(w.repo.Label(w.ada, w.issue(w.ada), "handoff"))
	}
	w.hub.Inject(githubtest.Fault{Path: "/issues", Skip: 1, Status: http.StatusBadGateway})
	require.Empty(t, w.poll())
	require.Len(t, w.poll(), 5)

	w.hub.SetPageLimit(100)
	w.hub.SetRateLimit(5000)
	require.Eventually(t, func() bool {
		cursor, err := w.services.Store.PollCursor(w.ctx, repoName)
		return err == nil && len(w.poll()) == 5 && len(cursor.Seen) == 1 && cursor.Seen[5].Recheck.IsZero()
	}, time.Minute, 200*time.Millisecond, "each update gets its second sync")
	spent := w.hub.QuotaSpent()
	requests := len(w.hub.Requests())
	w.poll()
	assert.Equal(t, spent, w.hub.QuotaSpent())
	assert.Len(t, w.hub.Requests(), requests+1)
}

func TestThePollerSeesASecondUpdateWithTheSameTime(t *testing.T) {
	w := pollingWorld(t)
	number := w.issue(w.ada)
	require.Empty(t, w.poll())
	w.ok(w.repo.Label(w.ada, number, "handoff"))
	assert.Eventually(t, func() bool { return len(w.poll()) == 1 }, time.Minute, 200*time.Millisecond)
}

func TestThePollerHoldsBack(t *testing.T) {
	for name, arrange := range map[string]func(*world){
		"when it is off": func(w *world) { w.reconciler.PollInterval = 0 },
		"after a rate limit": func(w *world) {
			w.hub.Inject(githubtest.Fault{
				Status: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {"600"}},
			})
			w.poll()
		},
		"when the budget is low": func(w *world) {
			w.hub.SetRateLimit(10)
			client, err := w.services.Settings.GitHubClient(w.ctx)
			w.ok(err)
			for range 9 {
				_, err := client.Issue(w.ctx, repoName, w.issue(w.ada))
				w.ok(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := pollingWorld(t)
			arrange(w)
			requests := len(w.hub.Requests())
			w.poll()
			assert.Len(t, w.hub.Requests(), requests)
		})
	}
}

func TestARepositoryThatOnlyItsOrganizationEnablesIsPolled(t *testing.T) {
	for _, self := range []string{"machine user", "App"} {
		t.Run(self, func(t *testing.T) {
			w := newWorld(t)
			w.hub.HoldDeliveries()
			app := w.hub.AddApp(githubtest.AppConfig{})
			if self == "App" {
				w.ok(w.services.Settings.SaveGitHubApp(w.ctx, w.hub.URL,
					&github.App{ID: app.ID, Slug: app.Slug, PrivateKey: app.PrivateKey}))
				w.services.Settings.Env.GitHub.Token = ""
			}
			w.ok(w.services.Repositories.SetPolicy(w.ctx, instanceAdmin, "acme",
				admin.PolicyChange{Agent: new(policy.Enabled)}))
			for _, name := range []string{"acme/new", "other/new"} {
				repo, err := w.hub.AddRepo(githubtest.RepoConfig{
					Name: name, Files: map[string]string{"README.md": "Hello\n"},
					Access: map[string]githubtest.Permission{"ada": githubtest.Write, "bot": githubtest.Write},
				})
				w.ok(err)
				app.Install(w.repo, repo)
				_, err = repo.OpenIssue(w.ada, "Wrong price", "/handoff")
				w.ok(err)
			}
			w.poll()
			assert.Equal(t, "acme/new", w.one().Repo)
		})
	}
}
