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

// spectator follows a task, and notes when each event, or on a page each entry, arrives.
type spectator struct {
	browser
	taskID string
	// token is empty for someone who has the page open.
	token string
	ended atomic.Bool

	mu       sync.Mutex
	place    int64
	arrivals map[int64][]time.Time
}

func newSpectator(person browser, taskID string, onPage bool) *spectator {
	s := &spectator{browser: person, taskID: taskID, arrivals: map[int64][]time.Time{}}
	if !onPage {
		s.token = person.newToken()
	}
	return s
}

func (s *spectator) connect(ctx context.Context) {
	path := "/tasks/" + s.taskID + "/live"
	if s.token != "" {
		path = "/api/agents/tasks/" + s.taskID + "/events"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.whole(path), nil)
	require.NoError(s.w.t, err)
	request.Header = http.Header{"Accept": {"text/event-stream"}, "Authorization": {"Bearer " + s.token}}
	response, err := s.Do(request) //nolint:bodyclose // It is closed when the stream ends.
	require.NoError(s.w.t, err)
	require.Equal(s.w.t, http.StatusOK, response.StatusCode)
	go s.read(response.Body)
}

func (s *spectator) read(stream io.ReadCloser) {
	defer stream.Close()
	defer s.ended.Store(true)
	lines := bufio.NewScanner(stream)
	for lines.Buffer(nil, 1<<20); lines.Scan(); {
		s.note(lines.Bytes())
	}
}

// note decodes nothing, since it shares the processor with the server.
func (s *spectator) note(line []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	arrived := func(digits []byte) {
		seq, _ := strconv.ParseInt(string(digits), 10, 64)
		s.arrivals[seq] = append(s.arrivals[seq], time.Now())
	}
	if id, isID := bytes.CutPrefix(line, []byte("id: ")); isID {
		s.place, _ = strconv.ParseInt(string(id), 10, 64)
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

// delays requires that the log arrived with no gap and no repeat. It gives the time from the end of each reply, which is
// just before it is stored, to its arrival. A page gets a call's entry again as that changes, but a reply's only once.
func (s *spectator) delays(log []event.Event) (delays []time.Duration) {
	s.w.eventually("the end of the log", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.place >= log[len(log)-1].Seq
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
