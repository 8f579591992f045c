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
	// staleReasoning holds phrases from the errors with which a server rejects reasoning that was sent back to it.
	staleReasoning []string
	quirks         []quirk
}

// quirk is a requirement that only some servers have. Its value is a phrase from the error that such a server returns
// when the requirement is not met.
type quirk string

// conversation is a request, ready to be encoded for one model.
type conversation struct {
	Request
	model   string
	history []sentMessage
	quirks  []quirk
}

func (c conversation) has(q quirk) bool { return slices.Contains(c.quirks, q) }

// client sends requests to an endpoint in one protocol, and remembers the quirks that the endpoint turns out to have.
type client struct {
	endpoint
	protocol protocol

	mu      sync.Mutex
	learned []quirk
}

// Complete implements Client. If the server rejects the request because of a quirk or of stale reasoning, Complete
// adapts the request and sends it again. Each adaptation is tried once.
func (c *client) Complete(ctx context.Context, req Request, onText func(string)) (_ Reply, failure error) {
	defer func(began time.Time) { metrics.ModelCall(c.cfg.Provider, began, failure) }(time.Now())
	dropReasoning := false
	for {
		history, hasReasoning := withReasoning(c.cfg, req.Messages, dropReasoning)
		sent := conversation{Request: req, model: c.cfg.Model, history: history, quirks: c.learn()}
		d, err := c.exchange(ctx, c.protocol.encode(sent), c.protocol.assemble(onText))
		if err == nil {
			origin := reasoning{Provider: c.cfg.Provider, Model: c.cfg.Model, Restart: dropReasoning}
			return d.reply(req.Messages, origin), nil
		}
		r, rejected := errors.AsType[*rejection](err)
		if !rejected || !slices.Contains(badRequestStatuses, r.status) {
			return Reply{}, c.classify(err)
		}
		unmet := slices.IndexFunc(c.protocol.quirks,
			func(q quirk) bool { return !sent.has(q) && r.mentions(string(q)) })
		switch {
		case unmet >= 0:
			c.learn(c.protocol.quirks[unmet])
		case hasReasoning && r.mentions(c.protocol.staleReasoning...):
			dropReasoning = true
		default:
			return Reply{}, c.classify(err)
		}
	}
}

// badRequestStatuses are the rejections that changing the request might cure.
var badRequestStatuses = []int{http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity}

// learn adds to the known quirks, and returns all of them.
func (c *client) learn(quirks ...quirk) []quirk {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.learned = append(c.learned, quirks...)
	return c.learned
}
