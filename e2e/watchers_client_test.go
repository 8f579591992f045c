package e2e

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
)

// watcher follows a task's live stream, and records when each API event or page entry arrives.
type watcher struct {
	browser
	taskID string
	// token is the API token. It is empty for a watcher of the page.
	token string
	ended atomic.Bool

	mu      sync.Mutex
	lastSeq int64
	// arrivals holds the arrival times of each event, by sequence number.
	arrivals map[int64][]time.Time
}

func newWatcher(person browser, taskID string, onPage bool) *watcher {
	s := &watcher{browser: person, taskID: taskID, arrivals: map[int64][]time.Time{}}
	if !onPage {
		s.token = person.newToken()
	}
	return s
}

func (s *watcher) connect(ctx context.Context) {
	path := "/tasks/" + s.taskID + "/live"
	if s.token != "" {
		path = "/api/agents/tasks/" + s.taskID + "/events"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.absoluteURL(path), nil)
	require.NoError(s.w.t, err)
	request.Header = http.Header{"Accept": {"text/event-stream"}, "Authorization": {"Bearer " + s.token}}
	response, err := s.Do(request) //nolint:bodyclose // It is closed when the stream ends.
	require.NoError(s.w.t, err)
	require.Equal(s.w.t, http.StatusOK, response.StatusCode)
	go s.read(response.Body)
}

func (s *watcher) read(stream io.ReadCloser) {
	defer stream.Close()
	defer s.ended.Store(true)
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		s.recordLine(lines.Bytes())
	}
}

// recordLine records the events in one line of the stream. It avoids decoding JSON, which would take CPU from the
// server.
func (s *watcher) recordLine(line []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	arrived := func(digits []byte) {
		seq, _ := strconv.ParseInt(string(digits), 10, 64)
		s.arrivals[seq] = append(s.arrivals[seq], time.Now())
	}
	if id, isID := bytes.CutPrefix(line, []byte("id: ")); isID {
		s.lastSeq, _ = strconv.ParseInt(string(id), 10, 64)
		if s.token != "" {
			arrived(id)
		}
	}
	for found := s.token == ""; found; {
		_, line, found = bytes.Cut(line, []byte(` id=\"entry-`))
		if found {
			arrived(line[:bytes.IndexByte(line, '\\')])
		}
	}
}

// delays requires that the log arrived with no gap and no repeat. It returns the time from the end of each model reply,
// just before it is stored, to its arrival. Only replies are counted on a page, because a tool call's entry is sent
// again whenever it changes.
func (s *watcher) delays(log []event.Event) (delays []time.Duration) {
	s.w.eventually("the end of the log", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.lastSeq >= log[len(log)-1].Seq
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range log {
		reply, _ := event.As[event.AssistantMessage](e)
		if s.token != "" || reply.Content != "" {
			require.Len(s.w.t, s.arrivals[e.Seq], 1, "event %d, %s", e.Seq, e.Type)
		}
		if reply.Content != "" {
			delays = append(delays, s.arrivals[e.Seq][0].Sub(e.Timestamp))
		}
	}
	require.Len(s.w.t, delays, watchedTurns)
	return delays
}
