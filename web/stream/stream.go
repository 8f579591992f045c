// Package stream sends server-sent events: a task's log for the API, and the live updates of the task page and the
// queue. All of them run in one loop, which checks the visitor's access again every few seconds.
//
// A feed reads and renders a task's log once for everyone who watches it on this node. A watcher copies the feed's
// output to one client, and reads the database itself only while that client is behind the feed.
package stream

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

const (
	// RefreshInterval is how often a stream checks its visitor's access again and sends a keep-alive for proxies.
	// The database is read again just as often, in case a notice from another node was lost.
	RefreshInterval = 3 * time.Second

	readTimeout  = 30 * time.Second
	writeTimeout = 30 * time.Second
	keepAlive    = ": keep-alive\n\n"
)

// Server runs the streams of one node.
type Server struct {
	Store *store.Store
	// Admit counts a stream against its visitor's limit until release is called.
	Admit func(*gin.Context) (release func(), err error)
	// Reauthorize fails once the visitor has signed out, or has lost the access that the request needs.
	Reauthorize func(*gin.Context) error
}

// sendFunc writes what the client does not have yet, and returns a channel that signals when there is more.
// Refresh is true when it is called because RefreshInterval has passed.
type sendFunc func(refresh bool) (changed <-chan struct{}, err error)

// serve is the loop of every stream. It runs until the client disconnects, signs out or loses access.
func (s *Server) serve(c *gin.Context, send sendFunc) error {
	release, err := s.Admit(c)
	if err != nil {
		return err
	}
	defer release()
	c.Header("Content-Type", "text/event-stream")
	c.Header("X-Accel-Buffering", "no")

	ticker := time.NewTicker(RefreshInterval)
	defer ticker.Stop()
	refresh := false
	for {
		changed, err := send(refresh)
		if err != nil {
			return err
		}
		c.Writer.Flush()
		select {
		case <-c.Request.Context().Done():
			return nil
		case <-changed:
			refresh = false
		case <-ticker.C:
			if err := s.Reauthorize(c); err != nil {
				return err
			}
			refresh = true
			Write(c, keepAlive)
		}
	}
}

// ServeTopic streams whatever send writes. It calls send at once, then after each notice on the hub's topic,
// and every RefreshInterval with refresh set.
func (s *Server) ServeTopic(c *gin.Context, topic string, send func(refresh bool) error) error {
	// Subscribe before the first read, so that no change falls between the two.
	notices := s.Store.Hub.Watch(topic, 0)
	defer notices.Stop()
	return s.serve(c, func(refresh bool) (<-chan struct{}, error) { return notices.Changed, send(refresh) })
}

// ResumeSeq returns the sequence number of the last event that the client has. A browser that reconnects sends it
// as Last-Event-ID, which takes precedence over the query's "after".
func ResumeSeq(c *gin.Context) (int64, error) {
	return httpx.WholeNumber("Last-Event-ID or after", cmp.Or(c.GetHeader("Last-Event-ID"), c.Query("after")))
}

// EventStart begins a server-sent event. With a seq of 0 the event has no ID, so the client keeps its Last-Event-ID.
func EventStart(seq int64) string {
	if seq == 0 {
		return "data: "
	}
	return "id: " + strconv.FormatInt(seq, 10) + "\ndata: "
}

// WriteJSONString sends one event whose data is a JSON string. The pieces of the string must already be escaped.
// It sends nothing if they are all empty.
func WriteJSONString(c *gin.Context, seq int64, pieces ...string) {
	if slices.ContainsFunc(pieces, func(piece string) bool { return piece != "" }) {
		Write(c, EventStart(seq), `"`)
		Write(c, pieces...)
		Write(c, "\"\n\n")
	}
}

// Write sends text to the client. It reports no error, because a failed write ends the request's context.
func Write(c *gin.Context, pieces ...string) {
	_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Now().Add(writeTimeout))
	for _, piece := range pieces {
		_, _ = c.Writer.WriteString(piece)
	}
}
