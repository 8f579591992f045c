package model

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/metrics"
)

// protocol is one provider's wire format.
type protocol struct {
	encode   func(conversation) any
	assemble func(onText func(string)) assembler
	// staleReasoning holds the words in which a server rejects reasoning that was sent back.
	staleReasoning []string
	quirks         []quirk
}

// quirk is a demand that only some servers make, named by the words in which they make it.
type quirk string

// conversation is a request, ready to be encoded for one model.
type conversation struct {
	Request
	model   string
	history []recalled
	quirks  []quirk
}

func (c conversation) has(q quirk) bool { return slices.Contains(c.quirks, q) }

// client speaks a protocol to an endpoint, and remembers the quirks that it meets there.
type client struct {
	endpoint
	protocol protocol

	mu      sync.Mutex
	learned []quirk
}

// Complete asks again only with a request changed to suit a rejection, and makes each change once.
func (c *client) Complete(ctx context.Context, req Request, onText func(string)) (_ Reply, failure error) {
	defer func(began time.Time) { metrics.ModelCall(c.cfg.Provider, began, failure) }(time.Now())
	for restart := false; ; {
		history, reasoned := recall(c.cfg, req.Messages, restart)
		sent := conversation{Request: req, model: c.cfg.Model, history: history, quirks: c.learn()}
		d, err := c.exchange(ctx, c.protocol.encode(sent), c.protocol.assemble(onText))
		if err == nil {
			return d.reply(req.Messages, reasoning{Provider: c.cfg.Provider, Model: c.cfg.Model, Restart: restart}), nil
		}
		r, rejected := errors.AsType[*rejection](err)
		if !rejected ||
			!slices.Contains(
				[]int{http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity}, r.status,
			) {
			return Reply{}, c.classify(err)
		}
		switch i := slices.IndexFunc(c.protocol.quirks, func(q quirk) bool { return !sent.has(q) && r.mentions(string(q)) }); {
		case i >= 0:
			c.learn(c.protocol.quirks[i])
		case reasoned && r.mentions(c.protocol.staleReasoning...):
			restart = true
		default:
			return Reply{}, c.classify(err)
		}
	}
}

// learn adds quirks to those known, and returns them all.
func (c *client) learn(quirks ...quirk) []quirk {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.learned = append(c.learned, quirks...)
	return c.learned
}
