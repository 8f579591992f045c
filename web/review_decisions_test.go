package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func (p *proposal) withdraw(by *site) {
	got := by.call("POST", p.api()+"/withdraw-approval", "")
	require.Equal(p.m.t, http.StatusOK, got.status, got.body)
}

// dismiss asks for the oldest request for changes to be dismissed, and returns the status.
func (p *proposal) dismiss(by *site, reason string) int {
	author := p.reload().Review.ChangeRequests[0].By.CreatorID()
	return by.call("POST", p.api()+"/dismiss-request", fmt.Sprintf(`{"user_id": %d, "reason": %q}`, author, reason)).
		status
}

func TestOnlyApprovalsThatStandAllowAMergeAndAreCredited(t *testing.T) {
	m := newTeam(t)
	ada := m.guest("Ada", "write")
	p := m.propose(ada, plainRepoName, cartFix)
	for name, end := range map[string]func(*site, int64){
		"Withdrawn": func(reviewer *site, _ int64) { p.withdraw(reviewer); p.withdraw(reviewer) },
		"Removed":   func(_ *site, id int64) { require.NoError(t, m.People.RemovePerson(t.Context(), id)) },
		"Deleted":   func(_ *site, id int64) { require.NoError(t, m.Store.RemoveUser(t.Context(), id)) },
		"Demoted": func(_ *site, id int64) {
			require.NoError(t, m.People.SetAccess(t.Context(), id, false, store.Grants{plainRepoName: store.Reader}))
		},
	} {
		reviewer := m.guest(name, "write")
		p.act(reviewer, "approve", 200, "")
		approvals := p.reload().Review.Approvals
		end(reviewer, approvals[len(approvals)-1].By.ID)
		p.act(ada, "merge", 422, "must approve")
		assert.Contains(t, ada.page(p.api()+"/review"), `"approvals":[]`, name)
	}
	assert.Contains(t, ada.page("/tasks/"+p.ID), "they no longer have write access")

	p.act(m.guest("Bob", "write"), "approve", 200, "")
	p.act(ada, "merge", 200, `"phase":"merged"`)
	assert.Regexp(t, `^Bob <\S+>\s+$`, m.git("", "log", "-1", "--format=%(trailers:key=Reviewed-by,valueonly)", "main"))
	assert.Len(t, p.reload().Review.Approvals, 1)
}

func TestARequestForChangesBlocksUntilItsAuthorApprovesOrAnAdminDismissesIt(t *testing.T) {
	m := newTeam(t)
	ada := m.guest("Ada", "write")
	bob := m.guest("Bob", "write")
	p := m.propose(ada, plainRepoName, cartFix)
	p.act(bob, "approve", 200, "")
	assert.Equal(t, 422, bob.call("POST", p.api()+"/request-changes", "").status)
	for range 2 {
		got := bob.post("/tasks/"+p.ID+"/request-changes", url.Values{"prompt": {"SECURITY <b>HOLE"}})
		require.Equal(t, http.StatusSeeOther, got.status, got.body)
	}
	assert.Equal(t, []task.Message{{Text: "SECURITY <b>HOLE", Author: "Bob"}}, p.reload().Inbox)
	assert.Empty(t, p.Review.Approvals)
	p.tell(ada, "request-changes")

	p.deliver(map[string]string{"more.txt": "more\n"})
	p.act(m.guest("Carol", "write"), "approve", 200, "")
	p.act(ada, "merge", 422, "Bob has requested changes")
	page := ada.page("/tasks/" + p.ID)
	assert.Contains(t, page, "SECURITY &lt;b&gt;HOLE")
	assert.Contains(t, page, `/merge" disabled`)
	assert.Equal(t, http.StatusForbidden, p.dismiss(ada, "I disagree"))
	assert.Equal(t, 422, p.dismiss(m.site, " "))
	assert.Equal(t, 200, p.dismiss(m.site, "Fixed, and Bob is away"))
	assert.Contains(t, m.page("/api/audit?action=review.request_dismissed"), "Made by Bob. Fixed, and Bob is away")

	p.act(ada, "merge", 422, "Ada has requested changes")
	p.act(ada, "approve", 200, "")
	p.act(ada, "merge", 200, `"phase":"merged"`)
	assert.Regexp(t, `^Carol <\S+>\s+$`,
		m.git("", "log", "-1", "--format=%(trailers:key=Reviewed-by,valueonly)", "main"))
}

func TestWithdrawalsRequestsAndDismissalsReachGitHub(t *testing.T) {
	m := newTeam(t)
	ada := m.member("ada", githubtest.Admin)
	bob := m.member("bob", githubtest.Write)
	p := m.propose(ada, repoName, cartFix)
	newest := func() string {
		reviews := m.shop.PullRequests()[0].Reviews
		return reviews[len(reviews)-1].Author + " " + reviews[len(reviews)-1].State
	}
	p.act(bob, "ready", 200, "")
	p.act(bob, "approve", 200, "")
	p.withdraw(bob)
	assert.Equal(t, "bob DISMISSED", newest())
	p.act(ada, "merge", 422, "must approve")

	p.tell(bob, "request-changes")
	assert.Equal(t, "bob CHANGES_REQUESTED", newest())
	require.NoError(t, m.NewReconciler(0).SyncIssue(t.Context(), store.IssueRef{Repo: repoName, Number: 1}))
	assert.Len(t, p.reload().Inbox, 1, "the agent gets the text once")
	assert.Equal(t, 200, p.dismiss(ada, "Not needed"))
	assert.Equal(t, "bob DISMISSED", newest())

	p.tell(bob, "request-changes")
	p.deliver(map[string]string{"more.txt": "more\n"})
	m.shop.Grant("bob", githubtest.Read)
	p.act(ada, "merge", 422, "bob has requested changes")
	assert.Equal(t, 200, p.dismiss(m.site, "Bob has left"))
	assert.Equal(t, "bob CHANGES_REQUESTED", newest(), "the built-in admin has no GitHub account")
	m.shop.Grant("bob", githubtest.Write)
	p.act(ada, "merge", 422, "must approve")
}

func TestTheBuiltInAdminAndAGitHubAccountAreNotTwoPeople(t *testing.T) {
	m := newTeam(t)
	ada := m.member("ada", githubtest.Write)
	p := m.propose(m.site, repoName, cartFix)
	p.act(ada, "approve", 200, "")
	p.act(ada, "merge", 422, "two people must approve")
	assert.Contains(t, m.page("/tasks/"+p.ID), "it takes a second approval")
	p.act(m.member("bob", githubtest.Write), "approve", 200, "")
	assert.Contains(t, m.page(p.api()+"/review"), `"needs_approval":false`)
	m.propose(ada, repoName, cartFix).act(m.site, "approve", 422, "could be anyone")
}

func TestTheBuiltInAdminAndAnInvitedColleagueReviewEachOther(t *testing.T) {
	m := newTeam(t)
	ada := m.guest("Ada", "write")
	for requester, reviewer := range map[*site]*site{m.site: ada, ada: m.site} {
		p := m.propose(requester, plainRepoName, cartFix)
		p.act(requester, "approve", 422, "You asked for this work")
		p.act(reviewer, "approve", 200, "")
		assert.Contains(t, m.page(p.api()+"/review"), `"needs_approval":false`)
	}
}
