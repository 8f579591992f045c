package web_test

import (
	"bytes"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

// restoredTo backs the team's site up, and returns another site that is restored from that. Its admin is signed in.
func (m *team) restoredTo(database string) *team {
	var backup bytes.Buffer
	require.NoError(m.t, m.Store.Backup(m.t.Context(), &backup))
	box, err := secret.NewBox(storetest.SecretKey)
	require.NoError(m.t, err)
	_, err = store.Restore(m.t.Context(), database, box, bytes.NewReader(backup.Bytes()))
	require.NoError(m.t, err)
	restored := &team{site: newSiteOn(m.t, database), hub: m.hub, shop: m.shop}
	restored.signIn()
	restored.Settings.Env.PublicURL = m.Settings.Env.PublicURL // The App knows only that address.
	return restored
}

// browserOf returns a browser with another's cookies, which do not depend on the port.
func (m *team) browserOf(earlier *site) *site {
	browser := m.anotherBrowser()
	browser.client.Jar = earlier.client.Jar
	return browser
}

func TestARestoreHoldsAccessUntilAnAdminConfirmsIt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		old := newTeamOn(t, t.TempDir()+"/old.db")
		guest := old.guest("Gil", "write")
		link := strings.TrimPrefix(old.invite("Lena", "read"), old.url)
		tokens := []string{
			guest.createToken(
				"laptop",
			),
			old.createToken("script"),
			old.member("ada", githubtest.Write).createToken("ci"),
		}
		old.member("bob", githubtest.Write)
		require.NoError(t, old.Store.SetAccess(t.Context(), old.userOf("bob").ID, true, nil))
		assertStatus := func(m *team, status int) {
			t.Helper()
			assert.Equal(t, status, m.browserOf(guest).call("GET", "/api/user", "").status)
			for _, token := range tokens {
				assert.Equal(t, status, m.callWith(token, "GET", "/api/user", "").status)
			}
		}

		m := old.restoredTo(backend.Database)
		assertStatus(m, http.StatusUnauthorized)
		assert.Contains(t, m.browserOf(guest).do("GET", "/", "").body, "on hold")
		assert.Contains(t, m.anotherBrowser().do("POST", link, "").body, "on hold")
		assert.Contains(t, m.page("/settings/people"), "Confirm access after the restore")
		for login, status := range map[string]int{"ada": http.StatusOK, "bob": http.StatusUnauthorized} {
			browser := m.anotherBrowser()
			browser.do("GET", m.consent(browser, login), "")
			assert.Equal(
				t,
				status,
				browser.call("GET", "/api/user", "").status,
				"GitHub does not decide who is an admin",
			)
		}

		m.post("/settings/people?do=confirm", url.Values{"keep_tokens": {"on"}})
		assert.Equal(t, http.StatusConflict, m.api("POST", "/api/restore/confirm", "{}").status, "it ends no token")
		assertStatus(m, http.StatusOK)
		m.anotherBrowser().signInAt("POST", link)

		m = m.restoredTo(t.TempDir() + "/again.db")
		assert.Equal(t, http.StatusNoContent, m.api("POST", "/api/restore/confirm", "{}").status)
		assertStatus(m, http.StatusUnauthorized)
		assert.NotContains(t, m.page("/settings/people"), "n hold")
		bob := m.anotherBrowser()
		bob.signInAt("GET", m.consent(bob, "bob"))
		bob.page("/settings/people")
	})
}

func TestARestoreLosesNoRunOfAnAutomationAndRepeatsNone(t *testing.T) {
	old := newTeam(t)
	old.guest("Gil", "write")
	users, err := old.Store.Users(t.Context())
	require.NoError(t, err)
	run := func(m *team, id string) store.Automation {
		_, err := m.Automations.RunAutomation(t.Context(), &store.Lease{Job: store.Job{Subject: id}})
		require.NoError(t, err)
		a, err := m.Store.Automation(t.Context(), id)
		require.NoError(t, err)
		return a
	}
	owner := map[string]int64{repoName: users[0].ID, plainRepoName: users[1].ID}
	for id, repo := range map[string]string{"idle": repoName, "merged": repoName, "pushed": plainRepoName} {
		_, err := old.Store.SaveAutomation(t.Context(), store.Automation{
			ID: id, Repo: repo, Name: id, Prompt: "Tidy up", Cron: "@yearly", TimeZone: "UTC", OwnerID: owner[repo],
			NextAt: time.Now().AddDate(-2, 0, 0),
		})
		require.NoError(t, err)
	}
	m := old.restoredTo(t.TempDir() + "/restored.db")

	// The old site goes on, and two of its runs reach the remote.
	push := func(id string) task.Task {
		started := old.stored(run(old, id).LastTaskID)
		old.push(started.HeadRef, map[string]string{id: "tidy"})
		return started
	}
	run(old, "idle")
	pushed := push("pushed")
	merged := push("merged")
	old.shop.Grant("ada", githubtest.Write)
	ada := old.hub.AddUser("ada")
	number, err := old.shop.OpenPullRequest(ada, githubtest.NewPull{Head: merged.HeadRef, Title: "Tidy"})
	require.NoError(t, err)
	require.NoError(t, old.shop.Merge(ada, number))
	old.git("", "update-ref", "-d", "refs/heads/"+merged.HeadRef)

	late := run(m, "idle")
	assert.NotEmpty(t, late.LastTaskID)
	assert.True(t, late.NextAt.After(time.Now()), "one run replaces all that were missed")
	assert.Contains(t, run(m, "merged").Skipped, merged.HeadRef)
	assert.Zero(t, run(m, "pushed").LastAt, "it waits while its owner is on hold")
	m.api("POST", "/api/restore/confirm", "{}")
	assert.Contains(t, run(m, "pushed").Skipped, pushed.HeadRef)
}
