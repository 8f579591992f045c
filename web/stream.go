package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/event"
)

const (
	// rereadInterval makes up for lost notices, and keeps proxies from closing a quiet stream.
	rereadInterval = 3 * time.Second
	writeTimeout   = 30 * time.Second
	ephemeralRoom  = 1024
)

// news is why a stream woke.
type news struct {
	// stored means that the database may have changed.
	stored bool
	// reread means that only time has passed.
	reread    bool
	ephemeral []event.Event
}

func wantsStream(c *gin.Context) bool {
	return strings.Contains(c.GetHeader("Accept"), "text/event-stream")
}

// follow answers with server-sent events. It calls tell at once and then on any news of the topic,
// with at least pause between calls, until the client leaves, is signed out or loses access.
func (s *server) follow(c *gin.Context, topic string, pause time.Duration, tell func(news) error) error {
	// Watching comes before the first read, so that nothing falls between them.
	watcher := s.Store.Hub.Watch(topic, ephemeralRoom)
	defer watcher.Stop()
	reread := time.NewTicker(rereadInterval)
	defer reread.Stop()
	c.Header("Content-Type", "text/event-stream")
	c.Header("X-Accel-Buffering", "no")
	ended := c.Request.Context().Done()

	for latest := (news{stored: true}); ; {
		if err := tell(latest); err != nil {
			return err
		}
		c.Writer.Flush()
		time.Sleep(pause)
		latest = news{}
		select {
		case <-ended:
			return nil
		case <-watcher.Changed:
			latest.stored = true
		case e := <-watcher.Events:
			latest.ephemeral = append(latest.ephemeral, e)
		case <-reread.C:
			if err := s.reauthorize(c); err != nil {
				return err
			}
			latest.stored, latest.reread = true, true
			write(c, ": keep-alive\n\n")
		}
		for range len(watcher.Events) {
			latest.ephemeral = append(latest.ephemeral, <-watcher.Events)
		}
	}
}

// send writes one server-sent event. A seq of 0 leaves the client's place in the log as it is.
func send(c *gin.Context, seq int64, data any) error {
	encoded, err := json.Marshal(data)
	if err != nil {
		return err
	}
	id := ""
	if seq > 0 {
		id = fmt.Sprintf("id: %d\n", seq)
	}
	write(c, fmt.Sprintf("%sdata: %s\n\n", id, encoded))
	return nil
}

// write reports no error, because a failed write ends the request's context.
func write(c *gin.Context, text string) {
	_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Now().Add(writeTimeout))
	_, _ = c.Writer.WriteString(text)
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

func (p *patcher) flush(c *gin.Context, seq int64) error {
	if p.err != nil || p.pending.Len() == 0 {
		return p.err
	}
	defer p.pending.Reset()
	return send(c, seq, p.pending.String())
}
