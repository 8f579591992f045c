package model

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/metrics"
)

// minOutputLimit is the least to which a client lowers the output limit for a server that finds it too high.
const minOutputLimit = 4096

// protocol is one provider's wire format.
type protocol struct {
	encode   func(conversation) any
	assemble func(sent conversation, onText func(string)) assembler
	// staleReasoning holds phrases from the errors with which a server rejects reasoning that was sent back to it.
	staleReasoning []string
	quirks         []quirk
}

// conversation is a request, ready to be encoded for one model.
type conversation struct {
	Request
	cfg     Config
	history []sentMessage
	quirks  []quirk
	// outputLimit is zero to leave the limit to the server.
	outputLimit int
	// window is the context window that the server has told of, or zero.
	window int
}

func (c conversation) isClaude() bool {
	return strings.Contains(strings.ToLower(c.cfg.Model), "claude")
}

// marksClaude reports whether a request in one of OpenAI's formats must ask for caching, as it must for Claude.
func (c conversation) marksClaude() bool { return c.isClaude() && !c.has(noCacheMarks) }

// client sends requests to an endpoint in one protocol, and remembers what it learns about the endpoint.
type client struct {
	endpoint
	protocol protocol
	// responses takes over from a client of chat completions whose server has the quirk needsResponses.
	responses Client

	mu          sync.Mutex
	quirks      []quirk
	outputLimit int
	window      int
	askWindow   sync.Once
}

// Complete implements Client. If the server rejects the request for a reason that the client can cure, Complete adapts
// the request and sends it again.
func (c *client) Complete(ctx context.Context, req Request, onText func(string)) (Reply, error) {
	if !c.knows(needsResponses) {
		began := time.Now()
		reply, err := c.complete(ctx, req, onText)
		if err == nil || !c.knows(needsResponses) {
			metrics.ModelCall(c.cfg.Provider, began, err)
			return reply, err
		}
	}
	return c.responses.Complete(ctx, req, onText)
}

func (c *client) complete(ctx context.Context, req Request, onText func(string)) (Reply, error) {
	sent := c.newConversation(req)
	dropReasoning := false
	for {
		var hasReasoning bool
		sent.history, hasReasoning = withReasoning(c.cfg, req.Messages, dropReasoning)
		events := c.protocol.assemble(sent, onText)
		d, err := c.exchange(ctx, c.protocol.encode(sent), events)
		if err == nil {
			origin := reasoning{Provider: c.cfg.Provider, Model: c.cfg.Model, Restart: dropReasoning}
			return d.reply(req.Messages, origin), nil
		}
		r, rejected := errors.AsType[*rejection](err)
		if !rejected || !slices.Contains(badRequestStatuses, r.status) {
			return events.failedWith(err), c.classify(err)
		}
		unmet, found := c.protocol.unmetQuirk(sent, r)
		switch {
		case found:
			sent.quirks = c.learn(unmet)
		case sent.outputLimit > minOutputLimit && r.mentions(outputLimitPhrases...):
			sent.outputLimit = max(minOutputLimit, sent.outputLimit/2)
			// A limit that is only too high for the room left in the window may suit the next request.
			if !r.mentions("context") {
				c.learnOutputLimit(sent.outputLimit)
			}
		case hasReasoning && r.mentions(c.protocol.staleReasoning...):
			dropReasoning = true
		default:
			return Reply{}, c.classify(err)
		}
		if sent.has(needsResponses) {
			return Reply{}, err
		}
	}
}

// outputLimitPhrases are from the errors of servers that find a request's output limit too high.
var outputLimitPhrases = []string{
	"max_tokens", "max_completion_tokens", "max_output_tokens", "in the completion", "in the output",
}

// badRequestStatuses are the rejections that changing the request might cure.
var badRequestStatuses = []int{http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity}

func (c *client) newConversation(req Request) conversation {
	c.mu.Lock()
	defer c.mu.Unlock()
	return conversation{Request: req, cfg: c.cfg, quirks: c.quirks, outputLimit: c.outputLimit, window: c.window}
}

func (c *client) knows(q quirk) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Contains(c.quirks, q)
}

// learn adds to the known quirks, and returns all of them.
func (c *client) learn(q quirk) []quirk {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.quirks = append(c.quirks, q)
	return c.quirks
}

func (c *client) learnOutputLimit(limit int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.outputLimit = limit
}
