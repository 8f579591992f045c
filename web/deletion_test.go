package web_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnAdminDeletesATaskThatIsNotRunning(t *testing.T) {
	s := newSite(t)
	byAPI := "/api/agents/tasks/" + s.startWork("").ID
	refused := s.api("DELETE", byAPI, "")
	assert.Equal(t, http.StatusConflict, refused.status)
	assert.Contains(t, refused.body, "stop it first")
	require.Equal(t, http.StatusOK, s.api("POST", byAPI+"/stop", "").status)
	assert.Equal(t, http.StatusNoContent, s.api("DELETE", byAPI, "").status)
	for _, method := range []string{"GET", "DELETE"} {
		assert.Equal(t, http.StatusNotFound, s.api(method, byAPI, "").status)
	}

	byPage := "/tasks/" + s.startWork("").ID
	assert.NotContains(t, s.page(byPage), byPage+"/delete")
	assert.Equal(t, http.StatusConflict, s.post(byPage+"/delete", nil).status)
	s.post(byPage+"/stop", nil)
	assert.Contains(t, s.page(byPage), byPage+"/delete")
	assert.Equal(t, http.StatusSeeOther, s.post(byPage+"/delete", nil).status)
	assert.Equal(t, http.StatusNotFound, s.do("GET", byPage, "").status)
}
