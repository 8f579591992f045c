package web_test

import (
	"encoding/json"
	"mime/multipart"
	"net/http"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const (
	tinyGIF = "GIF89a\x01\x00\x01\x00\x00\x00\x00"
	bombGIF = "GIF89a\xff\xff\xff\xff\x00\x00\x00"
)

// postFiles sends a form as a browser does. The files are alternating names and contents.
func (s *site) postFiles(path string, form url.Values, files ...string) reply {
	var body strings.Builder
	parts := multipart.NewWriter(&body)
	form.Set("csrf", s.csrf)
	for name := range form {
		require.NoError(s.t, parts.WriteField(name, form.Get(name)))
	}
	for i := 0; i < len(files); i += 2 {
		part, err := parts.CreateFormFile("attachments", files[i])
		require.NoError(s.t, err)
		_, err = part.Write([]byte(files[i+1]))
		require.NoError(s.t, err)
	}
	require.NoError(s.t, parts.Close())
	return s.do("POST", path, body.String(), "Content-Type", parts.FormDataContentType())
}

func (s *site) apiWithFile(path string, body map[string]any, name, content string) reply {
	body["attachments"] = []attachment.Upload{{Name: name, Data: []byte(content)}}
	encoded, err := json.Marshal(body)
	require.NoError(s.t, err)
	return s.api("POST", path, string(encoded))
}

// taskAt returns the task that a form led to.
func (s *site) taskAt(sent reply) task.Task {
	require.Equal(s.t, http.StatusSeeOther, sent.status, sent.body)
	id, _, _ := strings.Cut(path.Base(sent.header.Get("Location")), "#")
	t, err := s.Store.Task(s.t.Context(), id)
	require.NoError(s.t, err)
	return t
}

func TestAFormsFilesAreStoredOnceAndServedSafely(t *testing.T) {
	s := newSite(t)
	form := url.Values{"repository": {repoName}, "prompt": {"Fix it"}, "once": {"one"}}
	files := []string{
		"shot.gif",
		tinyGIF,
		"a.svg",
		"<svg>" + modelKey,
		"big.bin",
		strings.Repeat("\x00", 5<<20),
		"",
		"",
	}
	created := s.taskAt(s.postFiles("/tasks/new", form, files...))
	require.Len(t, created.Attachments, 3)
	assert.Equal(t, created.ID, s.taskAt(s.postFiles("/tasks/new", form, files...)).ID, "a double click")

	address := "/tasks/" + created.ID + "/attachments/"
	assert.Contains(t, s.page("/tasks/"+created.ID), `<img src="`+address+created.Attachments[0].ID)
	assert.Equal(t, "image/gif", s.do("GET", address+created.Attachments[0].ID, "").header.Get("Content-Type"))
	svg := s.api("GET", "/api/agents"+address+created.Attachments[1].ID, "")
	assert.Equal(t, "<svg>***", svg.body)
	assert.Equal(t, "application/octet-stream", svg.header.Get("Content-Type"))
	assert.Equal(t, "attachment; filename=a.svg", svg.header.Get("Content-Disposition"))

	assert.Contains(
		t,
		s.page("/tasks/new?from="+created.ID),
		`name="keep" value="`+created.Attachments[1].ID+`" checked`,
	)
	copied := s.taskAt(s.post("/tasks/new", url.Values{
		"repository": {repoName}, "prompt": {"Again"}, "options_of": {created.ID}, "keep": {created.Attachments[1].ID},
	}))
	require.NoError(t, s.Tasks.Delete(t.Context(), s.taskAt(s.post("/tasks/"+created.ID+"/stop", nil)).ID))
	assert.Equal(t, "<svg>***", s.page("/tasks/"+copied.ID+"/attachments/"+copied.Attachments[0].ID))
	_, err := s.Store.Attachment(t.Context(), created.ID, created.Attachments[1].ID)
	assert.ErrorIs(t, err, store.ErrNotFound)
}

func TestARefusedFileLeavesTheTextInItsForm(t *testing.T) {
	s := newSite(t)
	messages := "/tasks/" + s.submit("Fix it").ID + "/messages"
	for want, content := range map[string]string{
		"too many pixels": bombGIF, "larger than 10 MB": strings.Repeat("x", attachment.MaxBytes+1),
	} {
		for _, path := range []string{"/tasks/new", messages} {
			got := s.postFiles(path, url.Values{"repository": {repoName}, "prompt": {"My words"}}, "file", content)
			assert.Equal(t, http.StatusUnprocessableEntity, got.status)
			assert.Regexp(t, `(?s)My words</textarea>.*role="alert">[^<]*`+want, got.body)
		}
	}
}

func TestALongPastedTextBecomesAFile(t *testing.T) {
	s := newSite(t)
	pasted := "Find the crash\n" + strings.Repeat("a line of the log\n", 9000) + "Then fix it"
	created := s.taskAt(s.postFiles("/tasks/new", url.Values{"repository": {repoName}, "prompt": {pasted}}))
	assert.Equal(t, "Find the crash", created.Title)
	assert.Regexp(t, `(?s)^Find the crash.*the attachment message.txt.*Then fix it$`, created.Prompt)
	assert.Equal(t, pasted, s.page("/tasks/"+created.ID+"/attachments/"+created.Attachments[0].ID))

	long := `{"prompt": "Read this\n` + strings.Repeat("é", 65537) + `"}`
	for _, path := range []string{submitPath, "/api/agents/tasks/" + s.startWork("").ID + "/messages"} {
		assert.Contains(t, s.api("POST", path, long).body, `"name":"message.txt"`, path)
	}
}

func TestEachWayToWriteToATaskTakesFiles(t *testing.T) {
	s := newSite(t)
	require.NoError(t, s.Settings.SaveModel(t.Context(), settings.Model{
		Config: model.Config{Provider: model.Anthropic, Model: "small", APIKey: modelKey, Images: model.ImagesOff},
	}))
	w := s.startWork("")
	api := "/api/agents/tasks/" + w.ID
	w.save(store.Progress{Fact: task.Asked{Question: event.Question{ID: "q", Text: "Which page?"}}})
	answered := s.apiWithFile(api+"/answer", map[string]any{"question_id": "q"}, "page.gif", tinyGIF)
	assert.Contains(t, answered.body, "small cannot see images")
	assert.Equal(t, http.StatusOK, s.apiWithFile(api+"/messages", map[string]any{"prompt": ""}, "a.log", "a").status)
	sent := s.taskAt(s.postFiles("/tasks/"+w.ID+"/send-comments", url.Values{}, "b.log", "b"))

	require.Len(t, sent.Inbox, 3)
	for i, name := range []string{"page.gif", "a.log", "b.log"} {
		assert.Equal(t, name, sent.Inbox[i].Attachments[0].Name)
		s.page("/tasks/" + w.ID + "/attachments/" + sent.Inbox[i].Attachments[0].ID)
	}
	broken := s.api("POST", api+"/messages", `{"prompt": "x", "attachments": [{"name": "a", "data": "not base64"}]}`)
	assert.Equal(t, http.StatusUnprocessableEntity, broken.status, broken.body)
}
