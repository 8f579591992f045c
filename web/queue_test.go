package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

func (s *site) move(id string, fact task.Fact) {
	_, err := s.Store.Apply(s.t.Context(), id, fact)
	require.NoError(s.t, err)
}

// finds checks that the page and the API list just these tasks for a query.
func (s *site) finds(query string, tasks ...task.Task) {
	s.t.Helper()
	var want, onPage, inAPI []string
	for _, t := range tasks {
		want = append(want, t.ID)
	}
	for _, row := range regexp.MustCompile(`data-task="([^"]+)"`).FindAllStringSubmatch(s.page("/?"+query), -1) {
		onPage = append(onPage, row[1])
	}
	for _, t := range decode[struct{ Tasks []struct{ ID string } }](s.t, s.page("/api/agents/tasks?"+query)).Tasks {
		inAPI = append(inAPI, t.ID)
	}
	assert.ElementsMatch(s.t, want, onPage, "the page of %s", query)
	assert.ElementsMatch(s.t, want, inAPI, "the listing of %s", query)
}

func TestTheQueueIsFilteredAndSearched(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		m := newTeamOn(t, backend.Database)
		ada := m.member("ada", githubtest.Write)
		cart := m.submitTo(repoName, "Fix the cart\n\nThe Größe of 120 items in src/basket_total.go is 100% wrong")
		docs := m.submitTo(repoName, "Describe the cart")
		plain := m.submitTo(plainRepoName, "Fix the build")
		m.move(cart.ID, task.CodeOwnersFound{Owners: []string{"@Ada", "@acme/Web"}})
		m.move(docs.ID, task.CodeOwnersFound{Owners: []string{"@adam", "@acme/web-docs"}})
		m.move(docs.ID, task.PullRequestOpened{Link: task.Link{Number: 12}})
		m.move(plain.ID, task.CodeOwnersFound{Owners: []string{"@acme/hidden"}})
		draft := cart
		draft.ID = "by-agent"
		draft.Title = "Step 12"
		draft.Prompt = "Step 12"
		draft.HeadRef = "copilot/step"
		draft.Agent = "writer"
		draft.Phase = ""
		step, err := m.Store.CreateTask(t.Context(), draft)
		require.NoError(t, err)

		for text, want := range map[string][]task.Task{
			"CART": {cart, docs}, "cart fix": {cart}, "desc": {docs}, "basket_total.go": {cart}, "größe": {cart},
			"100%": {cart},
			"#12":  {docs}, "12": {docs, step}, docs.HeadRef: {docs}, `"cart's`: nil, "%": nil, "running": nil,
			"cart OR build": nil, `-cart* (fix) \`: {cart},
		} {
			m.finds("q="+url.QueryEscape(text), want...)
		}
		m.finds("team=acme/web", cart)
		m.finds("agent=writer", step)
		m.finds("repo=ACME/plain", plain)
		m.finds("mine=true", step)
		m.finds("q=fix&lane=review")
		m.finds("q=fix&lane=running&repo=acme/shop", cart)
		ada.finds("q=fix", cart)
		ada.finds("repo=acme/plain")
		ada.finds("mine=true", cart)
		ada.finds("mine=true&agent=writer")
		assert.Contains(t, ada.page("/"), `<option value="acme/web">`)
		assert.NotContains(t, ada.page("/"), "acme/hidden")
		assert.Contains(t, ada.page("/?q=cart&team=acme/web"), `href="/?lane=review&amp;q=cart&amp;team=acme%2Fweb"`)

		watching := ada.listen("/live?mine=true")
		watching.htmlUntil("Fix the cart")
		require.Equal(t, http.StatusOK, m.call("POST", "/api/agents/tasks/"+cart.ID+"/claim", "").status)
		watching.htmlUntil("No task matches")
		m.finds("mine=true&team=acme/web", cart)
		assert.Equal(t, http.StatusBadRequest, m.do("GET", "/?q="+strings.Repeat("a", 201), "").status)
	})
}

func TestOfManyWhoClaimAtOnceOneGetsTheTask(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		m := newTeamOn(t, backend.Database)
		id := m.submitTo(plainRepoName, "Fix the cart").ID
		address := "/api/agents/tasks/" + id
		people := make([]*site, 4)
		statuses := make([]int, 4)
		for i := range people {
			people[i] = m.guest(fmt.Sprint("Writer ", i), "write")
		}
		var claims sync.WaitGroup
		for i, person := range people {
			claims.Go(func() { statuses[i] = person.call("POST", address+"/claim", "").status })
		}
		claims.Wait()
		require.ElementsMatch(t, []int{200, 409, 409, 409}, statuses)
		won := slices.Index(statuses, http.StatusOK)
		winner := people[won]
		other := people[(won+1)%4]
		assert.Equal(t, http.StatusOK, winner.call("POST", address+"/claim", "").status)
		assert.Contains(t, other.call("POST", address+"/release", "").body,
			fmt.Sprint("Writer ", won, " has claimed it"))
		assert.Regexp(t, `(?s)>Release<.*Claimed by Writer.*claimed the task`, winner.page("/tasks/"+id))

		m.guest("Reader", "read")
		assignees := decode[struct{ Assignees []struct{ ID int } }](t, other.page(address+"/assignees")).Assignees
		require.Len(t, assignees, 5, "the admin and the writers")
		reassign := func(to int) reply {
			return other.call("POST", address+"/reassign", fmt.Sprintf(`{"assignee_id": %d}`, to))
		}
		assert.Equal(t, http.StatusUnprocessableEntity, reassign(assignees[4].ID-1).status, "the reader")
		assert.Contains(t, reassign(assignees[0].ID).body, `"claimant":{"id":-1,"name":"Admin"}`)
		assert.Contains(t, m.call("POST", address+"/release", "").body, `"owners":["Admin"],"claimant":null`)
	})
}

func TestABulkActionChecksEachTaskAndReportsRefusals(t *testing.T) {
	m := newTeam(t)
	m.addRepo("acme/hidden")
	ada := m.member("ada", githubtest.Write)
	users, err := m.Store.Users(t.Context())
	require.NoError(t, err)
	require.NoError(t, m.Store.SetAccess(t.Context(), users[1].ID, false, store.Grants{plainRepoName: store.Reader}))
	stopped := m.submitTo(repoName, "Stopped")
	running := m.submitTo(repoName, "<b>Running</b>")
	readOnly := m.submitTo(plainRepoName, "Read only")
	hidden := m.submitTo("acme/hidden", "A hidden plan")
	for _, each := range []task.Task{stopped, readOnly, hidden} {
		m.move(each.ID, task.StopRequested{})
	}
	ids := []string{running.ID, readOnly.ID, hidden.ID, "missing", stopped.ID, stopped.ID}

	report := decode[struct {
		Done    []string
		Refused []struct {
			Name, Message string
			Status        int
		}
	}](t, ada.call("POST", "/api/agents/tasks/bulk",
		`{"action": "retry", "ids": ["`+strings.Join(ids, `", "`)+`"]}`).body)
	assert.Equal(t, []string{stopped.ID}, report.Done)
	require.Len(t, report.Refused, 4)
	assert.Equal(t, []int{409, 403, 404},
		[]int{report.Refused[0].Status, report.Refused[1].Status, report.Refused[2].Status})
	assert.Equal(t, report.Refused[3], report.Refused[2], "a hidden task is like a missing one")
	m.finds("lane=stopped", readOnly, hidden)

	page := m.post("/bulk", url.Values{"do": {"close"}, "id": ids[:3]}).body
	assert.Regexp(t, `(?s)Closed 2 tasks.*1 task stayed.*&lt;b&gt;Running.*cannot be closed`, page)
	m.finds("lane=finished", readOnly, hidden)
	assert.Equal(t, http.StatusUnprocessableEntity,
		m.post("/bulk", url.Values{"do": {"close"}, "id": slices.Repeat(ids[:1], 101)}).status)
}

func TestATaskHasTheSizeOfItsStoredDiff(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	w.change(
		store.Diff{Patch: []byte("diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1,2 @@\n--- gone\n+++ new\n+more\n" +
			"diff --git a/b b/b\nBinary files a/b and b/b differ\n")},
	)
	assert.Contains(t, s.page("/api/agents/tasks/"+w.ID), `"size":{"files":2,"additions":2,"deletions":1}`)
	assert.Regexp(t, `\+2<.*−1<.*2 files`, s.page("/"))
}

func TestRemovingAPersonReleasesTheirClaims(t *testing.T) {
	m := newTeam(t)
	theirs := "/api/agents/tasks/" + m.submitTo(plainRepoName, "Fix the cart").ID
	other := "/api/agents/tasks/" + m.submitTo(plainRepoName, "Add a footer").ID
	require.Equal(t, http.StatusOK, m.call("POST", other+"/claim", "").status)
	require.Equal(t, http.StatusOK, m.guest("Grace", "write").call("POST", theirs+"/claim", "").status)
	require.Equal(t, http.StatusSeeOther, m.post("/settings/people?do=remove", m.newestPerson()).status)
	assert.Contains(t, m.page(theirs), `"owners":["Admin"],"claimant":null`)
	assert.Contains(t, m.page(other), `"claimant":{"id":-1,`)
}
