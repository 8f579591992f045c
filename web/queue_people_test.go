package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

func TestTheQueueKnowsPeopleAndTheirTeams(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		m := newTeamOn(t, backend.Database)
		ada := m.member("ada", githubtest.Write)
		bob := m.member("bob", githubtest.Write)
		m.shop.AddTeam("web", "ada")
		m.shop.AddTeam("docs", "bob")
		cart := m.submitTo(repoName, "Fix the cart")
		menu := m.submitTo(repoName, "Fix the menu")
		guide := m.submitTo(repoName, "Fix the guide")
		plain := m.submitTo(plainRepoName, "Fix the build")
		m.move(cart.ID, task.CodeOwnersFound{Owners: []string{"@acme/Web", "@acme/gone"}})
		m.move(menu.ID, task.CodeOwnersFound{Owners: []string{"@acme/web"}})
		m.move(guide.ID, task.CodeOwnersFound{Owners: []string{"@acme/docs"}})

		ada.finds("mine=true", cart, menu)
		ada.finds("mine=true&q=fix&lane=running", cart, menu)
		ada.finds("mine=true&q=guide")
		require.Equal(t, http.StatusSeeOther, bob.post("/tasks/"+menu.ID+"/claim", url.Values{}).status)
		ada.finds("mine=true", cart)

		bobID := fmt.Sprint(m.hub.AddUser("bob").ID)
		ada.finds("person="+bobID, menu, guide)
		ada.finds("person=987654")
		ada.finds("person=-1")
		m.finds("person=-1", plain)
		assert.Contains(t, ada.page("/?person="+bobID), `<option value="`+bobID+`" selected>`)

		reassign := url.Values{"do": {"reassign"}, "id": {cart.ID, plain.ID}}
		assert.NotContains(t, m.post("/bulk", reassign).body, "@bob", "he cannot write to both repositories")
		reassign["id"] = []string{cart.ID, guide.ID}
		assert.Contains(t, m.post("/bulk", reassign).body, "@bob")
		reassign.Set("assignee_id", bobID)
		assert.Contains(t, m.post("/bulk", reassign).body, "Reassigned 2 tasks.")
		bob.finds("mine=true", cart, menu, guide)
		hidden := ada.post("/bulk", url.Values{"do": {"reassign"}, "id": {plain.ID}})
		assert.Equal(t, http.StatusNotFound, hidden.status)
	})
}

func TestAnApprovedTaskStandsOutAndTheNextOneIsAtHand(t *testing.T) {
	m := newTeam(t)
	ada := m.member("ada", githubtest.Write)
	bob := m.member("bob", githubtest.Write)
	first := m.propose(ada, repoName, map[string]string{"a.txt": "a"})
	assert.NotContains(t, ada.page("/"), "✓ Approved")
	first.act(bob, "approve", http.StatusOK, `"approved":true`)
	assert.Contains(t, ada.page("/"), "✓ Approved")

	next := func(after string) string { return bob.do("GET", "/next?after="+after, "").header.Get("Location") }
	assert.Equal(t, "/tasks/"+first.ID, next("another"))
	assert.Equal(t, "/", next(first.ID))
	ada.post("/tasks/"+first.ID+"/claim", url.Values{})
	assert.Equal(t, "/", next("another"), "someone else has taken it")
}
