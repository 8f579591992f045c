package web_test

import (
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/task"
)

func TestAWaitingTaskIsClosedAndReopenedWithItsQuestion(t *testing.T) {
	s := newSite(t)
	path := "/api/agents/tasks/" + s.waitingOn(whichDatabase).ID
	assert.Subset(
		t,
		decode[object](t, s.api("POST", path+"/close", "").body),
		object{"phase": "closed", "question": nil},
	)
	reopened := s.api("POST", path+"/reopen", "").body
	assert.Contains(t, reopened, `"phase":"waiting_for_user"`)
	assert.Contains(t, reopened, whichDatabase.Text)
	assert.Equal(t, http.StatusConflict, s.api("POST", path+"/reopen", "").status)
	assert.Equal(t, http.StatusOK, s.api("POST", path+"/answer", `{"question_id": "q1", "answer": "Both"}`).status)
}

func TestReopeningBringsThePullRequestBack(t *testing.T) {
	m := newTeam(t)
	p := m.propose(m.site, repoName, cartFix)
	closed := m.post("/bulk", url.Values{"do": {"close"}, "id": {p.ID}})
	assert.Contains(t, closed.body, `leaves its pull request open: <a href="`+p.PullRequest.URL)

	// Handoff does not watch the pull request of a closed task.
	require.NoError(t, m.shop.CloseIssue(m.hub.AddUser("acme"), p.PullRequest.Number))
	got := m.api("POST", p.api()+"/reopen", "")
	require.Equal(t, http.StatusOK, got.status, got.body)
	assert.Equal(t, task.InReview, p.reload().Phase)
	assert.True(t, m.shop.PullRequests()[0].Open)
	assert.Contains(t, m.page("/settings/audit"), "reopened")
}
