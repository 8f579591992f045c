package web_test

import (
	"bufio"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

type stream struct {
	t      *testing.T
	lines  *bufio.Scanner
	lastID string
}

func (s *site) listen(path string, headers ...string) *stream {
	response, err := s.client.Do(s.request("GET", path, "", append(headers, "Accept", "text/event-stream")...))
	require.NoError(s.t, err)
	s.t.Cleanup(func() { response.Body.Close() })
	require.Equal(s.t, "text/event-stream", response.Header.Get("Content-Type"))
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 1<<20)
	return &stream{t: s.t, lines: lines}
}

func (s *stream) next() string {
	for {
		require.True(s.t, s.lines.Scan(), "the stream ended: %v", s.lines.Err())
		if id, ok := strings.CutPrefix(s.lines.Text(), "id: "); ok {
			s.lastID = id
		} else if data, ok := strings.CutPrefix(s.lines.Text(), "data: "); ok {
			return data
		}
	}
}

// htmlUntil returns a page's fragments, up to the one that has the text.
func (s *stream) htmlUntil(text string) (html string) {
	for !strings.Contains(html, text) {
		html += decode[string](s.t, s.next())
	}
	return html
}

func (s *site) publish(taskID string, payload event.Payload) {
	s.Store.Hub.Publish(live.Notice{Topic: taskID, Event: new(event.NewEphemeral(payload))})
}

func TestEventsArePaged(t *testing.T) {
	s := newSite(t)
	path := "/api/agents/tasks/" + s.startWork("").ID + "/events"
	type list struct {
		Events    []event.Event
		NextAfter int64 `json:"next_after"`
		HasMore   bool  `json:"has_more"`
	}
	all := decode[list](t, s.page(path))
	require.Len(t, all.Events, 4)
	got := s.api("GET", path+"?after=1&per_page=2", "")
	assert.Equal(t, list{all.Events[1:3], 3, true}, decode[list](t, got.body))
	assert.Contains(t, got.header.Get("Link"), "after=3")
	assert.JSONEq(t, `{"events": [], "next_after": 4, "has_more": false}`, s.page(path+"?after=4"))
	assert.Equal(t, http.StatusBadRequest, s.do("GET", path, "", "Last-Event-ID", "soon").status)
}

func TestEventStreamResumesWithNoGapOrRepeat(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	path := "/api/agents/tasks/" + w.ID + "/events?after=3"
	first := s.listen(path)
	assert.Equal(t, "user.message", decode[event.Event](t, first.next()).Type)
	s.publish(w.ID, event.MessageDelta{DeltaContent: "Hel"})
	assert.True(t, decode[event.Event](t, first.next()).Ephemeral)
	require.Equal(t, "4", first.lastID)

	const missed = 900
	for range missed / 100 {
		var batch []event.Payload
		for range 100 {
			batch = append(batch, event.TurnEnd{})
		}
		w.record(batch...)
	}
	second := s.listen(path, "Last-Event-ID", first.lastID)
	w.record(event.TurnEnd{})
	for i := range int64(missed + 1) {
		require.Equal(t, 5+i, decode[event.Event](t, second.next()).Seq)
	}
}

func TestAStreamSurvivesALostNoticeAndEndsAtSignOut(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	events := s.listen("/api/agents/tasks/" + w.ID + "/events?after=4")
	// Another node's store has a hub of its own.
	_, err := storetest.Open(t, s.database).Apply(t.Context(), w.ID, task.StopRequested{})
	require.NoError(t, err)
	assert.EqualValues(t, 5, decode[event.Event](t, events.next()).Seq)

	s.post("/logout", nil)
	for events.lines.Scan() {
		assert.NotContains(t, events.lines.Text(), "data:")
	}
	assert.NoError(t, events.lines.Err())
}

func TestFilesChangedFollowsThePhase(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	page := s.listen("/tasks/" + w.ID + "/files/live?threads=0")
	assert.Regexp(t, `(?s)id="short-head".*still running`, page.htmlUntil("phase working"))
	s.api("POST", "/api/agents/tasks/"+w.ID+"/stop", "")
	assert.Contains(t, page.htmlUntil("phase stopped"), `<div id="still-running"></div>`)
}

func TestTaskPageStreamGoesOnFromWhatThePageShows(t *testing.T) {
	s := newSite(t)
	w := s.startWork("")
	w.record(event.AssistantMessage{Content: "Already shown"},
		event.ToolStart{ToolCallID: "1", ToolName: "bash", Arguments: []byte(`{"command": "make"}`)})
	after := regexp.MustCompile(`data-after="(\d+)"`).FindStringSubmatch(s.page("/tasks/" + w.ID))[1]
	require.Equal(t, "6", after)
	page := s.listen("/tasks/" + w.ID + "/live?after=" + after)
	assert.NotContains(t, page.htmlUntil(`id="task-head"`), "Already shown")

	s.publish(w.ID, event.ToolOutput{ToolCallID: "1", PartialOutput: "compiling \x1b[3"})
	s.publish(w.ID, event.ToolOutput{ToolCallID: "1", PartialOutput: "2mcart"})
	assert.Contains(t, page.htmlUntil("compiling cart"), `id="entry-6"`)
	w.record(event.ToolComplete{ToolCallID: "1", Error: &event.ToolError{Message: "no rule"}})
	assert.Regexp(t, `(?s)id="entry-6".*Failed.*make`, page.htmlUntil("no rule"))

	s.publish(w.ID, event.ToolOutput{ToolCallID: "2", PartialOutput: "ahead of its call"})
	s.publish(w.ID, event.MessageDelta{MessageID: "voided", DeltaContent: "Cut o"})
	s.publish(w.ID, event.MessageDelta{MessageID: "m", DeltaContent: "It "})
	s.publish(w.ID, event.MessageDelta{MessageID: "m", DeltaContent: "<work"})
	page.htmlUntil("<p>It &lt;work</p>")
	w.record(event.ToolStart{ToolCallID: "2", ToolName: "bash"})
	page.htmlUntil("ahead of its call")
	w.record(event.AssistantMessage{MessageID: "m", Content: "It works"})
	assert.Contains(t, page.htmlUntil("It works"), `<div id="draft"></div>`)

	s.publish(w.ID, event.MessageDelta{MessageID: "m", DeltaContent: "late piece"})
	w.change(store.Diff{Patch: []byte(addedFile("cart.go", "package cart"))})
	rest := page.htmlUntil("package</span> cart")
	w.failCheck("make test", "1 failed")
	assert.NotContains(t, rest+page.htmlUntil("Suggested next step"), "late piece")
}
