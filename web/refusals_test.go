package web_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/task"
)

func TestAConflictSaysWhatStateTheTaskIsIn(t *testing.T) {
	s := newSite(t)
	address := "/api/agents/tasks/" + s.startWork("").ID
	assert.JSONEq(t, `{"status": "409", "message":
		"This task is still working, so it cannot be closed. Wait until it has finished, or stop it first."}`,
		s.api("POST", address+"/close", "").body)

	require.Equal(t, http.StatusOK, s.api("POST", address+"/stop", "").status)
	require.Equal(t, http.StatusOK, s.api("POST", address+"/close", "").status)
	for action, body := range map[string]string{
		"stop": "", "close": "", "retry": "", "retry-outage": "", "resolve-conflicts": "", "pull-request": "",
		"claim": "", "undo-rewind": "", "revert-merged": "", "update-branch": "",
		"messages":         `{"prompt": "More"}`,
		"answer":           `{"question_id": "q", "answer": "Yes"}`,
		"approve-plan":     `{"revision": 1}`,
		"approve-push":     `{"commit": "c0ffee"}`,
		"allow-and-resume": `{"rule": "example.com"}`,
		"comments":         `{"path": "a.txt", "line": 1, "body": "Why?"}`,
	} {
		got := s.api("POST", address+"/"+action, body)
		assert.Equal(t, http.StatusConflict, got.status, action)
		assert.Regexp(t, `"message":"This task (is|has) .+\. [A-Z].+\."`, got.body, action)
		assert.NotContains(t, got.body, task.ErrStale.Error(), action)
	}
}
