package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatIsTypedIntoHandoffIsKeptWhole(t *testing.T) {
	const typed = "Put it between <!-- BEGIN --> and <!-- END -->\n\n<!-- می\u200cشود 👩\u200d💻 a\u200bb"
	s := newSite(t)
	id := s.submit(typed).ID
	s.post("/tasks/"+id+"/messages", url.Values{"prompt": {typed}})
	stored, err := s.Store.Task(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, typed, stored.Prompt)
	require.Len(t, stored.Inbox, 2)
	assert.Equal(t, typed, stored.Inbox[1].Text)
	assert.Contains(t, s.page("/tasks/"+id), "&lt;!-- END --&gt;")

	body, err := json.Marshal(map[string]string{"name": "Daily", "cron": "@daily", "prompt": typed})
	require.NoError(t, err)
	saved := s.api("POST", "/api/repos/"+repoName+"/automations", string(body))
	assert.Equal(t, typed, decode[struct{ Prompt string }](t, saved.body).Prompt)
}

func TestEveryOperationRefusesManyUnknownFieldsBriefly(t *testing.T) {
	s := newSite(t)
	var fields []string
	for i := range 2000 {
		fields = append(fields, fmt.Sprintf(`"%x":0`, i))
	}
	body := "{" + strings.Join(fields, ",") + "}"
	owner, repo, _ := strings.Cut(repoName, "/")
	names := strings.NewReplacer("{owner}", owner, "{org}", owner, "{repo}", repo, "{id}", s.submit("Fix it").ID)
	document := decode[struct {
		Paths map[string]map[string]struct{ RequestBody any }
	}](t, s.api("GET", "/api/openapi.json", "").body)
	require.NotEmpty(t, document.Paths)
	for path, operations := range document.Paths {
		path = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(names.Replace(path), "1")
		for method, operation := range operations {
			if operation.RequestBody != nil {
				got := s.api(strings.ToUpper(method), path, body)
				assert.Contains(t, []int{http.StatusBadRequest, http.StatusUnprocessableEntity}, got.status, path)
				assert.Less(t, len(got.body), 4000, path)
			}
		}
	}
}
