package web

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/plainjson"
)

const (
	// rereadInterval makes up for lost notices, and keeps proxies from closing a quiet stream.
	rereadInterval = 3 * time.Second
	writeTimeout   = 30 * time.Second
	keepAlive      = ": keep-alive\n\n"
)

func wantsStream(c *gin.Context) bool {
	return strings.Contains(c.GetHeader("Accept"), "text/event-stream")
}

// openStream begins an answer of server-sent events, which counts against the visitor's limit until leave is called.
func (s *server) openStream(c *gin.Context) (leave func(), err error) {
	leave, err = s.admitStream(c)
	if err == nil {
		c.Header("Content-Type", "text/event-stream")
		c.Header("X-Accel-Buffering", "no")
	}
	return leave, err
}

// follow answers with server-sent events. It calls tell at once and then on any news of the topic,
// until the client leaves, is signed out or loses access. Reread means that only time has passed.
func (s *server) follow(c *gin.Context, topic string, tell func(reread bool) error) error {
	leave, err := s.openStream(c)
	if err != nil {
		return err
	}
	defer leave()
	// Watching comes before the first read, so that nothing falls between them.
	notices := s.store.Hub.Watch(topic, 0)
	defer notices.Stop()
	ticker := time.NewTicker(rereadInterval)
	defer ticker.Stop()

	for reread, ended := false, c.Request.Context().Done(); ; {
		if err := tell(reread); err != nil {
			return err
		}
		c.Writer.Flush()
		select {
		case <-ended:
			return nil
		case <-notices.Changed:
			reread = false
		case <-ticker.C:
			if err := s.reauthorize(c); err != nil {
				return err
			}
			reread = true
			write(c, keepAlive)
		}
	}
}

// eventStart begins a server-sent event. A seq of 0 leaves the client's place in the log as it is.
func eventStart(seq int64) string {
	if seq == 0 {
		return "data: "
	}
	return "id: " + strconv.FormatInt(seq, 10) + "\ndata: "
}

// sendQuoted writes the pieces, if there are any, as one JSON string in one event.
func sendQuoted(c *gin.Context, seq int64, pieces ...string) {
	if len(pieces) > 0 {
		write(c, slices.Concat([]string{eventStart(seq), `"`}, pieces, []string{"\"\n\n"})...)
	}
}

// write reports no error, because a failed write ends the request's context.
func write(c *gin.Context, pieces ...string) {
	_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Now().Add(writeTimeout))
	for _, piece := range pieces {
		_, _ = c.Writer.WriteString(piece)
	}
}

// wholeNumber parses a number from a query or a header. Empty text is 0.
func wholeNumber(name, text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, newProblem(http.StatusBadRequest, fmt.Sprintf("“%s” must be a whole number from 0.", name))
	}
	return int64(n), nil
}

// patcher collects the fragments that bring an open page up to date. The page puts each in
// place of the element with its ID.
type patcher struct {
	*server
	sent    map[string]string
	pending strings.Builder
	err     error
}

func (s *server) newPatcher() *patcher { return &patcher{server: s, sent: map[string]string{}} }

// region adds a template that occurs once on the page, unless the page already has it like this.
func (p *patcher) region(name string, data any) {
	if html := p.html(name, data); html != p.sent[name] {
		p.sent[name] = html
		p.pending.WriteString(html)
	}
}

func (p *patcher) add(name string, data any) { p.pending.WriteString(p.html(name, data)) }

func (p *patcher) html(name string, data any) (html string) {
	if p.err == nil {
		html, p.err = p.render(name, data)
	}
	return html
}

// take returns what was collected, quoted.
func (p *patcher) take() (string, error) {
	defer p.pending.Reset()
	return plainjson.Escape(p.pending.String()), p.err
}

func (p *patcher) flush(c *gin.Context) error {
	html, err := p.take()
	if err == nil && html != "" {
		sendQuoted(c, 0, html)
	}
	return err
}
