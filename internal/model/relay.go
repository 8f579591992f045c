package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	"github.com/handoff/handoff/internal/metrics"
)

// Relayer passes on a request that another program has encoded. New and Follow return one.
type Relayer interface {
	// Relay returns the reply's text, and its usage even if it fails. Its error is classified like that of Complete.
	Relay(ctx context.Context, request Relayed) (Reply, error)
}

// Relayed is a request for a streamed reply.
type Relayed struct {
	// Format is one of Providers. It must be among the model's Formats.
	Format string
	Body   []byte
	Header http.Header
	// OnEvent gets each server-sent event of the reply, ready to be written.
	OnEvent func(event []byte)
}

// Formats returns the wire formats that the model's server may speak. One that has chat completions often has the
// Responses API too.
func (cfg Config) Formats() []string {
	if cfg.WireFormat() == OpenAI {
		return []string{OpenAI, OpenAIResponses}
	}
	return []string{cfg.WireFormat()}
}

// Relay implements Relayer.
func (f *follower) Relay(ctx context.Context, request Relayed) (Reply, error) {
	current, err := f.connected(ctx)
	if err != nil {
		return Reply{}, err
	}
	return current.(Relayer).Relay(ctx, request)
}

// Relay implements Relayer.
func (c *client) Relay(ctx context.Context, request Relayed) (Reply, error) {
	if request.Format != c.cfg.Provider && c.responses != nil {
		return c.responses.(Relayer).Relay(ctx, request)
	}
	to := c.endpoint
	to.header = http.Header{}
	maps.Copy(to.header, request.Header)
	maps.Copy(to.header, c.header)
	events := c.protocol.assemble(conversation{cfg: c.cfg}, nil)
	began := time.Now()
	err := to.stream(ctx, request.Body, relayedEvents{events, request.OnEvent})
	var whole *draft
	if err == nil {
		whole, err = events.finish()
	}
	metrics.ModelCall(c.cfg.Provider, began, err)
	if err != nil {
		return events.failedWith(err), withStatus{c.classify(err), err}
	}
	return Reply{Text: whole.text.String(), Usage: whole.usage}, nil
}

// relayedEvents passes on each event that is not an error, since an error may quote the key.
type relayedEvents struct {
	assembler
	pass func([]byte)
}

func (r relayedEvents) add(data []byte) (bool, error) {
	last, err := r.assembler.add(data)
	if err != nil || len(data) == 0 {
		return last, err
	}
	var named struct{ Type string }
	if json.Unmarshal(data, &named) == nil && named.Type != "" {
		r.pass(fmt.Appendf(nil, "event: %s\ndata: %s\n\n", named.Type, data))
	} else {
		r.pass(fmt.Appendf(nil, "data: %s\n\n", data))
	}
	return last, nil
}

// withStatus is a classified error that remembers its cause.
type withStatus struct{ classified, cause error }

func (e withStatus) Error() string { return e.classified.Error() }

func (e withStatus) Unwrap() error { return e.classified }

// StatusOf returns the HTTP status with which the provider refused a relayed request, or else that of a bad gateway.
func StatusOf(err error) int {
	failed, _ := errors.AsType[withStatus](err)
	if r, ok := errors.AsType[*rejection](failed.cause); ok && r.status >= http.StatusBadRequest {
		return r.status
	}
	return http.StatusBadGateway
}
