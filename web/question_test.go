package web_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

var (
	whichDatabase = event.Question{ID: "q1", Text: "Which database?", Choices: []string{"SQLite", "PostgreSQL"}}
	mayDeploy     = event.Question{ID: "q2", Text: "A rule asks about it.", Tool: "bash", Arguments: []byte(`{"command": "make deploy"}`)}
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
	assert.Subset(t, decode[object](t, s.api("POST", path+"/answer", reply).body), object{"phase": "queued", "question": nil})
	assert.Equal(t, "Both", s.answersOf(w)["q1"].Text)
	assert.Equal(t, http.StatusConflict, s.api("POST", path+"/answer", reply).status)
}

func TestTheAPIApprovesACallOnlyWhenToldTo(t *testing.T) {
	s := newSite(t)
	w := s.waitingOn(mayDeploy)
	path := "/api/agents/tasks/" + w.ID
	assert.Subset(t, decode[object](t, s.page(path))["question"], object{"tool": "bash", "arguments": object{"command": "make deploy"}})
	assert.Contains(t, s.api("POST", path+"/answer", `{"question_id": "q2", "answer": "yes"}`).body, `"field":"approve"`)
	s.api("POST", path+"/answer", `{"question_id": "q2", "approve": true}`)
	assert.True(t, s.answersOf(w)["q2"].Approved)
}
