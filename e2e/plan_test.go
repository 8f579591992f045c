package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/handoff/handoff/internal/model/modeltest"
)

func TestNothingIsKeptUntilThePlanIsApproved(t *testing.T) {
	w := usualWorld(t, priceCheck)
	const prompt = "Fix the price"
	w.model.Script(prompt, Call("create", Args{"path": "made", "file_text": "x"}),
		Bash("echo 7 > price.txt; touch early ~/early; git commit -qam early"), Say("Make it 4."), Say("Make it 3."),
		Bash("cat price.txt; ls . ~; echo 3 > price.txt"), Say("Done."))
	id := w.submitTo(repoName, object{"prompt": prompt, "plan_first": true, "create_pull_request": true})
	path := "/api/agents/tasks/" + id

	assert.Empty(t, w.waitIdle(id, "waiting_for_user").HeadSHA)
	assert.Contains(t, w.model.Requests(prompt)[1].LastToolResult(), "until a person has approved a plan")
	_, diff := w.call(http.MethodGet, path+"/diff", nil)
	assert.Empty(t, diff)

	w.act(id, "messages", object{"prompt": "Approved, but it is 3"})
	w.waitIdle(id, "waiting_for_user")
	var waiting struct{ Plan object }
	w.must(http.MethodGet, path, nil, &waiting)
	assert.Equal(t, object{"state": "proposed", "text": "Make it 3.", "revision": 2.0}, waiting.Plan)
	status, _ := w.call(http.MethodPost, path+"/approve-plan", object{"revision": 1})
	assert.Equal(t, http.StatusConflict, status)
	assert.Empty(t, w.repo.PullRequests())

	w.act(id, "approve-plan", object{"revision": 2})
	done := w.waitIdle(id, "in_review")
	assert.True(t, done.Evidence.Verified)
	assert.Equal(t, 1, done.Attempts)
	seen := w.model.Requests(prompt)[5].LastToolResult()
	assert.Regexp(t, `^1\n`, seen)
	assert.NotRegexp(t, "early|made", seen)
	assert.Equal(t, w.model.Requests(prompt)[0].System, w.model.Requests(prompt)[5].System, "the cache is kept")
}

func TestStoppingAPlannerPublishesNothing(t *testing.T) {
	w := usualWorld(t, nil)
	w.must(http.MethodPatch, "/api/repos/"+repoName, object{"plan_first": true}, nil)
	hold := NewHold()
	issue, err := w.repo.OpenIssue(w.writer, "Fix the price", "")
	require.NoError(t, err)
	w.model.Script("Fix the price", setPrice("7"), Bash("true"), Once(hold.Then(Say("Never.")), Say("Make it three.")))
	require.NoError(t, w.repo.Assign(w.writer, issue, w.machine.Login))
	id := w.waitOnlyTask()
	w.waitReached(hold)
	w.act(id, "stop", nil)
	w.waitComment(issue, "Handoff was stopped")
	w.act(id, "retry", nil)
	w.waitComment(issue, "Make it three.")
	assert.Empty(t, w.waitIdle(id, "waiting_for_user").HeadSHA)

	w.model.Script("At once", setPrice("3"), Say("Done."))
	w.waitIdle(w.submitTo(repoName, object{"prompt": "At once", "plan_first": false}), "in_review")
}

func TestAnAssignedIssueGetsACommentAboutADuplicateTask(t *testing.T) {
	w := usualWorld(t, nil)
	issue, err := w.repo.OpenIssue(w.writer, "The price is wrong", "")
	require.NoError(t, err)
	w.model.Script("A private remark on #1", Say("Noted."))
	earlier := w.submitTo(repoName, object{"prompt": "A private remark on #1"})
	w.model.Script("The price is wrong", Say("So it is."))
	require.NoError(t, w.repo.Assign(w.writer, issue, w.machine.Login))
	w.waitComment(issue, "is also for issue")
	comment := w.repo.Issue(issue).Comments[0].Body
	assert.Contains(t, comment, earlier)
	assert.NotContains(t, comment, "private")
}

func TestARewindToBeforeThePlanTakesItsApprovalAway(t *testing.T) {
	w := usualWorld(t, nil)
	const prompt = "Fix the price"
	w.model.Script(prompt, Bash("true"), Say("Make it 3."), setPrice("3"), Say("Done."))
	id := w.submitTo(repoName, object{"prompt": prompt, "plan_first": true})
	w.waitIdle(id, "waiting_for_user")
	w.act(id, "approve-plan", object{"revision": 1})
	w.waitIdle(id, "in_review")
	after := func(verb string, body any) string {
		w.act(id, verb, body)
		var got struct{ Plan struct{ State, Text string } }
		w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &got)
		return got.Plan.State + " " + got.Plan.Text
	}
	assert.Equal(t, "approved Make it 3.", after("rewind", object{"before_turn": 3}))
	assert.Equal(t, "drafting ", after("rewind", object{"before_turn": 2}))
	assert.Equal(t, "approved Make it 3.", after("undo-rewind", object{}))
	assert.Equal(t, "drafting ", after("rewind", object{"before_turn": 1}))
	w.act(id, "messages", object{"prompt": "Do something else"})
	w.waitIdle(id, "waiting_for_user")
	status, _ := w.call(http.MethodPost, "/api/agents/tasks/"+id+"/approve-plan", object{"revision": 1})
	assert.Equal(t, http.StatusConflict, status)
}
