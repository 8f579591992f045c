package web_test

import (
	"net/http"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

const automationsPath = "/api/repos/" + repoName + "/automations"

// fire makes an automation due, and has several nodes run its job at once.
func (s *site) fire(id string) store.Automation {
	ctx := s.t.Context()
	a, err := s.Store.Automation(ctx, id)
	require.NoError(s.t, err)
	_, err = s.Store.RecordRun(ctx, a, time.Now(), nil, "")
	require.NoError(s.t, err)
	var nodes sync.WaitGroup
	for range 4 {
		nodes.Go(func() {
			_, err := s.Automations.RunAutomation(ctx,
				&store.Lease{Job: store.Job{Kind: store.AutomationJob, Subject: id}})
			assert.NoError(s.t, err)
		})
	}
	nodes.Wait()
	a, err = s.Store.Automation(ctx, id)
	require.NoError(s.t, err)
	assert.True(s.t, a.NextAt.After(time.Now()))
	return a
}

func TestAnAutomationFiresOnceAndWaitsForItsPullRequest(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		m := newTeamOn(t, backend.Database)
		added := m.api("POST", automationsPath,
			`{"name": "Weekly tidy", "prompt": "Tidy up", "cron": "0 9 1 1 *", "time_zone": "Europe/Berlin"}`)
		require.Equal(t, http.StatusCreated, added.status, added.body)
		id := decode[struct{ ID string }](t, added.body).ID
		count := func() int64 {
			n, err := m.Store.CountTasks(t.Context(), store.TaskFilter{})
			require.NoError(t, err)
			return n
		}

		first := m.fire(id)
		assert.EqualValues(t, 1, count())
		started, err := m.Store.Apply(t.Context(), first.LastTaskID, task.PullRequestOpened{Link: task.Link{Number: 7}})
		require.NoError(t, err)
		assert.Equal(t, []any{"Weekly tidy", "Tidy up", true},
			[]any{started.Title, started.Prompt, started.WantsPullRequest})

		assert.Equal(t, "Its last pull request, #7, is still open.", m.fire(id).Skipped)
		assert.Contains(t, m.api("POST", automationsPath+"/"+id+"/run", "").body, "is still open")
		assert.Contains(t, m.page("/settings/repos/"+repoName+"/automations"), "#7, is still open")
		assert.EqualValues(t, 1, count())

		_, err = m.Store.Apply(t.Context(), first.LastTaskID, task.PullRequestEnded{Merged: true})
		require.NoError(t, err)
		assert.Empty(t, m.fire(id).Skipped)
		assert.EqualValues(t, 2, count())

		assert.NotContains(t, m.api("PATCH", automationsPath+"/"+id, `{"paused": true}`).body, "next_run_at")
		assert.Equal(t, http.StatusNotFound, m.api("DELETE", "/api/repos/"+plainRepoName+"/automations/"+id, "").status)
		assert.Equal(t, http.StatusNoContent, m.api("DELETE", automationsPath+"/"+id, "").status)
	})
}

func TestAnAutomationEndsWithItsOwnersAccess(t *testing.T) {
	m := newTeam(t)
	const page = "/settings/repos/" + plainRepoName + "/automations?do=automation"
	owner := m.guest("Owner", "admin")
	fields := url.Values{"name": {"Nightly"}, "prompt": {"Keep this text"}, "cron": {"@yearly"}, "time_zone": {"Mars"}}
	refused := owner.post(page, fields)
	assert.Contains(t, refused.body, "must be an IANA name")
	assert.Contains(t, refused.body, "Keep this text")
	fields.Set("time_zone", "UTC")
	require.Equal(t, http.StatusSeeOther, owner.post(page, fields).status)

	all, err := m.Store.Automations(t.Context(), plainRepoName)
	require.NoError(t, err)
	require.NoError(t, m.Store.SetAccess(t.Context(), all[0].OwnerID, false, store.Grants{plainRepoName: store.Reader}))
	assert.Contains(t, m.fire(all[0].ID).Skipped, "Owner, who saved it, has no write access")
	require.NoError(t, m.Store.RemoveUser(t.Context(), all[0].OwnerID))
	assert.Contains(t, m.fire(all[0].ID).Skipped, "has been removed")
}

func TestClosingATaskDoesNotFreeItsAutomationWhileThePullRequestIsOpen(t *testing.T) {
	m := newTeam(t)
	author := m.hub.AddUser("author")
	m.shop.Grant("author", githubtest.Write)
	_, err := m.shop.Commit(author, "work", "Work", map[string]string{"a": "a"})
	require.NoError(t, err)
	number, err := m.shop.OpenPullRequest(author, githubtest.NewPull{Title: "Work", Head: "work", Base: "main"})
	require.NoError(t, err)
	id := decode[struct{ ID string }](t,
		m.api("POST", automationsPath, `{"name": "Tidy", "prompt": "Tidy up", "cron": "@yearly"}`).body).ID
	first := m.fire(id).LastTaskID
	for _, fact := range []task.Fact{
		task.PullRequestOpened{Link: task.Link{Number: number}}, task.StopRequested{}, task.CloseRequested{},
	} {
		_, err := m.Store.Apply(t.Context(), first, fact)
		require.NoError(t, err)
	}

	assert.Contains(t, m.fire(id).Skipped, "is still open")
	require.NoError(t, m.shop.CloseIssue(author, number))
	assert.NotEqual(t, first, m.fire(id).LastTaskID)
}

func TestAnOutageMakesAnAutomationLateAndSkipsNothing(t *testing.T) {
	m := newTeam(t)
	m.member("ada", githubtest.Write)
	users, err := m.Store.Users(t.Context())
	require.NoError(t, err)
	ada := users[slices.IndexFunc(users, func(u store.User) bool { return u.Login == "ada" })]
	added := m.api("POST", automationsPath, `{"name": "Weekly tidy", "prompt": "Tidy up", "cron": "@weekly"}`)
	a, err := m.Store.Automation(t.Context(), decode[struct{ ID string }](t, added.body).ID)
	require.NoError(t, err)
	a.OwnerID = ada.ID
	a, err = m.Store.SaveAutomation(t.Context(), a)
	require.NoError(t, err)
	_, err = m.Store.RecordRun(t.Context(), a, time.Now().Add(-time.Second), nil, "")
	require.NoError(t, err)
	run := func() (again time.Duration, tasks int64) {
		again, err := m.Automations.RunAutomation(t.Context(), &store.Lease{Job: store.Job{Subject: a.ID}})
		require.NoError(t, err)
		tasks, err = m.Store.CountTasks(t.Context(), store.TaskFilter{})
		require.NoError(t, err)
		return again, tasks
	}

	m.Access.ForgetPermissions("")
	endOutage := m.hub.StartOutage()
	again, tasks := run()
	assert.Zero(t, tasks)
	assert.True(t, again > 0 && again <= time.Minute, "it tries again in %v", again)

	endOutage()
	m.Access.ForgetPermissions("") // The failed lookup is remembered for a few seconds.
	for range 2 {
		_, tasks = run()
		assert.EqualValues(t, 1, tasks)
	}
}
