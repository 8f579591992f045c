package client

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

func clientOf(t *testing.T, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	c, err := New(server.URL, "token")
	require.NoError(t, err)
	return c
}

func TestPlainHTTPIsForLoopbackOnly(t *testing.T) {
	for address, want := range map[string]bool{
		"https://handoff.test/": true, "http://localhost:8080": true, "http://127.0.0.1": true, "http://[::1]:80": true,
		"http://handoff.test": false, "http://localhost.handoff.test": false, "http://127.0.0.1@handoff.test": false,
		"handoff.test": false, "": false,
	} {
		_, err := New(address, "token")
		assert.Equal(t, want, err == nil, "%s: %v", address, err)
	}
}

func TestARedirectToAnotherServerIsNotFollowed(t *testing.T) {
	other := clientOf(t, func(http.ResponseWriter, *http.Request) { t.Error("the other server was called") })
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.address+r.URL.Path, http.StatusTemporaryRedirect)
	})
	_, err := c.Task(t.Context(), "id")
	assert.ErrorContains(t, err, "the token does not follow")
}

func TestFindReadsEveryPageAndRefusesAnAmbiguousPrefix(t *testing.T) {
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		ids := []string{"aaaa0000x", "bbbb1"}
		switch r.URL.Query().Get("page") {
		case "":
			fmt.Fprintf(w, `{"id": %q}`, strings.TrimPrefix(r.URL.Path, "/api/agents/tasks/"))
			return
		case "1":
			ids = nil
			for i := range tasksPerPage {
				ids = append(ids, fmt.Sprintf("aaaa%04d", i))
			}
		}
		fmt.Fprintf(w, `{"tasks": [{"id": "%s"}]}`, strings.Join(ids, `"}, {"id": "`))
	})
	found, err := c.Find(t.Context(), "BBBB")
	require.NoError(t, err)
	assert.Equal(t, "bbbb1", found.ID)
	_, err = c.Find(t.Context(), "aaaa0000")
	assert.ErrorContains(t, err, "the start of 2 IDs")
}

func TestFollowResumesACutStreamAndPassesAnEarlierIdlePhase(t *testing.T) {
	phases := []task.Phase{task.Working, task.InReview, task.Queued, task.Working, task.Stopped}
	var sent atomic.Int64
	var failed atomic.Bool
	c := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		after, _ := strconv.ParseInt(r.URL.Query().Get("after"), 10, 64)
		switch {
		case after == 3 && !failed.Swap(true):
			w.WriteHeader(http.StatusBadGateway)
		case r.Header.Get("Accept") == "text/event-stream":
			line, _ := json.Marshal(event.New(event.PhaseChanged{Phase: string(phases[after])}).At("id", after+1))
			sent.Store(after + 1)
			fmt.Fprintf(w, ": alive\n\ndata: {\"ephemeral\": true}\n\ndata: %s\n\ndata: {\"seq\": ", line)
		case int(sent.Load()) < len(phases):
			fmt.Fprint(w, `{"phase": "working"}`)
		default:
			fmt.Fprint(w, `{"phase": "stopped"}`)
		}
	})
	var seen []int64
	log := Log{
		Client:  c,
		TaskID:  "id",
		Show:    func(e event.Event) { seen = append(seen, e.Seq) },
		Dropped: func(error) {},
	}
	last, err := log.Follow(t.Context())
	require.NoError(t, err)
	assert.Equal(t, task.Stopped, last.Phase)
	assert.Equal(t, []int64{1, 2, 3, 4, 5}, seen)
}
