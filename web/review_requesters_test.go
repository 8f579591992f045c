package web_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/task"
)

func (p *proposal) tell(by *site, verb string) {
	got := by.call("POST", p.api()+"/"+verb, `{"prompt": "Change it"}`)
	require.Less(p.m.t, got.status, http.StatusMultipleChoices, got.body)
	p.reload()
}

func TestWhoeverAsksBeforeThereIsWorkCannotMergeItAlone(t *testing.T) {
	m := newTeam(t)
	ada := m.guest("Ada", "write")
	bob := m.guest("Bob", "write")
	got := ada.call("POST", "/api/agents/repos/"+plainRepoName+"/tasks", `{"prompt": "Look around"}`)
	p := &proposal{Task: task.Task{ID: decode[struct{ ID string }](t, got.body).ID}, m: m}
	p.tell(bob, "messages")
	p.deliver(cartFix)

	p.act(bob, "approve", 200, "")
	p.act(bob, "merge", 422, "Ada and Bob asked for this work")
	assert.Zero(t, p.reload().ReviewedAt)
	assert.Contains(t, ada.page("/tasks/"+p.ID), `id="do-approve"`)
	p.act(ada, "approve", 200, "")
	assert.NotZero(t, p.reload().ReviewedAt)
	p.act(bob, "merge", 200, `"phase":"merged"`)
}

func TestOnlyAnotherPersonsFeedbackIsAReviewAndTheyMayStillApprove(t *testing.T) {
	m := newTeam(t)
	ada := m.guest("Ada", "write")
	bob := m.guest("Bob", "write")
	p := m.propose(ada, plainRepoName, cartFix)
	p.tell(ada, "send-comments")
	assert.Equal(t, task.Counted, p.Admission())
	assert.Zero(t, p.ReviewedAt)

	p.tell(bob, "send-comments")
	p.tell(bob, "messages")
	assert.NotZero(t, p.ReviewedAt)
	p.deliver(map[string]string{"more.txt": "more\n"})
	p.act(bob, "approve", 200, "")
	p.act(bob, "merge", 200, `"phase":"merged"`)
}

func TestYourOwnCommentsAreAReviewIfYouWorkAlone(t *testing.T) {
	m, p := soloProposal(t)
	p.tell(m.site, "send-comments")
	assert.NotZero(t, p.ReviewedAt)
}
