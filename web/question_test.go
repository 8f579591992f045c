package web_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

var (
	whichDatabase = event.Question{ID: "q1", Text: "Which database?", Choices: []string{"SQLite", "PostgreSQL"}}
	mayDeploy     = event.Question{
		ID:        "q2",
		Text:      "A rule asks about it.",
		Tool:      "bash",
		Arguments: []byte(`{"command": "make deploy"}`),
	}
)

func (s *site) waitingOn(question event.Question) *work {
	w := s.startWork("")
	w.save(store.Progress{Fact: task.Asked{Question: question}})
	return w
}

func (s *site) answersOf(w *work) map[string]event.Answer {
	current, err := s.Store.Task(s.t.Context(), w.ID)
	require.NoError(s.t, err)
	return current.Answers
}

func TestTheAPIAnswersAQuestionOnce(t *testing.T) {
	s := newSite(t)
	w := s.waitingOn(whichDatabase)
	path := "/api/agents/tasks/" + w.ID
	assert.Subset(t, decode[object](t, s.page(path)), object{"state": "waiting_for_user", "question": object{
		"id": "q1", "text": "Which database?", "choices": []any{"SQLite", "PostgreSQL"}, "tool": "", "arguments": nil,
	}})
	assert.Equal(t, http.StatusUnprocessableEntity, s.api("POST", path+"/answer", `{"question_id": "q1"}`).status)
	assert.Equal(t, http.StatusConflict, s.api("POST", path+"/answer", `{"question_id": "q0", "answer": "Any"}`).status)

	const reply = `{"question_id": "q1", "answer": "Both"}`
	assert.Subset(t, decode[object](t, s.api("POST", path+"/answer", reply).body),
		object{"phase": "queued", "question": nil})
	assert.Equal(t, "Both", s.answersOf(w)["q1"].Text)
	assert.Equal(t, http.StatusConflict, s.api("POST", path+"/answer", reply).status)
}

func TestTheAPIApprovesACallOnlyWhenToldTo(t *testing.T) {
	s := newSite(t)
	w := s.waitingOn(mayDeploy)
	path := "/api/agents/tasks/" + w.ID
	assert.Subset(t, decode[object](t, s.page(path))["question"],
		object{"tool": "bash", "arguments": object{"command": "make deploy"}})
	assert.Contains(t, s.api("POST", path+"/answer", `{"question_id": "q2", "answer": "yes"}`).body,
		`"field":"approve"`)
	s.api("POST", path+"/answer", `{"question_id": "q2", "approve": true}`)
	assert.True(t, s.answersOf(w)["q2"].Approved)
}

func TestAWaitingTaskHasItsLaneAndTakesAChoiceWithARemark(t *testing.T) {
	s := newSite(t)
	w := s.waitingOn(whichDatabase)
	path := "/tasks/" + w.ID
	assert.Regexp(t,
		`(?s)id="lane-needs-human".*Nothing needs your help.*id="lane-waiting".*Which database\?.*id="lane-review"`,
		s.page("/"))
	assert.Regexp(t, `(?s)name="question_id" value="q1".*name="choice" value="PostgreSQL".*<textarea id="answer-text"`,
		s.page(path))

	assert.Contains(t, s.post(path+"/answer", url.Values{"question_id": {"q1"}, "answer": {" "}}).body,
		"The answer must have")
	s.post(path+"/answer", url.Values{"question_id": {"q1"}, "choice": {"SQLite"}, "answer": {"For now."}})
	assert.Equal(t, "SQLite\n\nFor now.", s.answersOf(w)["q1"].Text)
	assert.Contains(t, s.page(path), `<div id="question"></div>`)
}

func TestAWaitingTaskSaysWhatItWaitsFor(t *testing.T) {
	s := newSite(t)
	assert.Contains(t, s.page("/tasks/"+s.waitingOn(whichDatabase).ID), `role="status">Waiting for an answer<`)
	assert.Contains(t, s.page("/tasks/"+s.waitingOn(mayDeploy).ID), `role="status">Waiting for approval<`)
}

func TestACallToApproveIsShownWholeWithItsHiddenCharacters(t *testing.T) {
	s := newSite(t)
	long := strings.Repeat("true; ", 20_000)
	question := mayDeploy
	question.Arguments = fmt.Appendf(nil, `{"command": "%s\u202e<b>rm", "mo\u200bde": null}`, long)
	page := s.page("/tasks/" + s.waitingOn(question).ID)
	assert.True(t, strings.Contains(page,
		long+`<mark class="hidden-character" title="A hidden character">U+202E</mark>&lt;b&gt;rm`))
	assert.Regexp(t, `U\+200B</mark>de</dt><dd tabindex="0"><pre>\nnull`, page)
	assert.Contains(t, page, question.Text)
}

func TestADecisionNeedsItsButtonAndTheOpenQuestionAndKeepsTheText(t *testing.T) {
	s := newSite(t)
	w := s.waitingOn(mayDeploy)
	send := func(id, decision string) reply {
		return s.post("/tasks/"+w.ID+"/answer",
			url.Values{"question_id": {id}, "decision": {decision}, "answer": {"Use staging"}})
	}
	assert.Regexp(t, `(?s)Say whether you approve.*id="answer-text"[^>]*>\nUse staging`, send("q2", "").body)
	late := send("q1", "approve")
	assert.Equal(t, http.StatusConflict, late.status)
	assert.Regexp(t, `(?s)id="answer-text"[^>]*>\n</textarea>.*id="message-prompt"[^>]*>\nUse staging`, late.body)
	assert.Empty(t, s.answersOf(w))

	send("q2", "deny")
	denial := s.answersOf(w)["q2"]
	assert.False(t, denial.Approved)
	assert.Equal(t, "Use staging", denial.Text)
}
