package web_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

type listedThread struct {
	StartLine          int `json:"start_line"`
	Line               int
	Side, Quote, Lines string
	Resolved           bool
}

func TestSentCommentsFollowTheirLinesAsThreads(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		m := newTeamOn(t, backend.Database)
		bob := m.guest("Bob", "write")
		tail := strings.Repeat("same\n", 20) + "end\n"
		m.push("main", map[string]string{"a.txt": "old\n" + tail})
		p := m.propose(m.site, plainRepoName, map[string]string{"a.txt": "one\ntwo\nthree\n" + tail})
		for place, status := range map[string]int{
			`"start_line": 1, "line": 2`: 201, `"line": 3`: 201, `"line": 1, "side": "LEFT"`: 201, `"line": 24`: 201,
			`"line": 25`: 422, `"start_line": 3, "line": 2`: 422,
		} {
			got := bob.call("POST", p.api()+"/comments", `{"path": "a.txt", "body": "Hm <b>", `+place+`}`)
			require.Equal(t, status, got.status, "%s: %s", place, got.body)
		}
		require.Equal(t, 200, bob.call("POST", p.api()+"/send-comments", "").status)
		assert.Contains(t, p.reload().Inbox[0].Text, "Thread 2, on `a.txt`, lines 1 to 2:\n\n```text\none\ntwo\n```")

		p.deliver(map[string]string{"a.txt": "zero\none\ntwo\nold\n" + tail})
		threads := func() []listedThread {
			return decode[struct{ Threads []listedThread }](t, bob.page(p.api()+"/threads")).Threads
		}
		assert.Equal(t, []listedThread{
			{Line: 4, Side: "RIGHT", Quote: "old", Lines: "changed"},
			{StartLine: 2, Line: 3, Side: "RIGHT", Quote: "one\ntwo", Lines: "unchanged"},
			{Line: 4, Side: "RIGHT", Quote: "three", Lines: "changed"},
			{Line: 25, Side: "RIGHT", Quote: "end", Lines: "unchanged"},
		}, threads())
		for _, query := range []string{"", "?since=last-review"} {
			page := m.guest("Ada"+query, "read").page("/tasks/" + p.ID + "/files" + query)
			assert.Equal(t, 4, strings.Count(page, `class="card thread"`))
			assert.NotRegexp(t, "<b>|Reply only", page)
		}

		for range 2 {
			assert.Equal(t, 200, bob.call("POST", p.api()+"/threads/2/replies", `{"body": "Fine."}`).status)
			assert.Equal(t, 200, bob.call("POST", p.api()+"/threads/2/resolve", "").status)
		}
		assert.True(t, threads()[1].Resolved)
		assert.Equal(t, task.InReview, p.reload().Phase)
		assert.Equal(t, http.StatusNotFound, bob.call("POST", p.api()+"/threads/9/resolve", "").status)
		assert.Equal(t, 422, bob.call("POST", p.api()+"/threads/2/replies", `{"body": " "}`).status)

		for range 2 {
			got := bob.post("/tasks/"+p.ID+"/threads/2", url.Values{"do": {"send"}, "body": {"Not after all."}})
			assert.Contains(t, got.body, "Waiting for the agent")
		}
		require.Len(t, p.reload().Inbox, 1)
		assert.Equal(t, 1, strings.Count(p.Inbox[0].Text, "Fine."))
		assert.False(t, threads()[1].Resolved)
		log := m.page("/api/audit")
		assert.Equal(t, 2, strings.Count(log, "review.thread_replied"))
		assert.Equal(t, 1, strings.Count(log, "review.thread_resolved"))
	})
}
