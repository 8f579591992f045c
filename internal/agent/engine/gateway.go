package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/secret"
)

const (
	maxRequestBytes = 64 << 20
	// maxRequests bounds the calls that are under way, and so how far they can pass a budget together.
	maxRequests = 4
)

// formats maps the only paths that the gateway serves to their wire formats.
var formats = map[string]string{
	"/v1/messages":         model.Anthropic,
	"/v1/responses":        model.OpenAIResponses,
	"/v1/chat/completions": model.OpenAI,
}

// gateway is an engine's only way to its model. The agent's commands can reach it too, so it trusts no request.
type gateway struct {
	// run outlasts a request. A reply is read to its end even if the engine hangs up, since the end has its cost.
	run    context.Context
	model  agent.Model
	turns  *turns
	redact func(string) string
	// slots has one held by each request.
	slots *semaphore.Weighted
}

func newGateway(run context.Context, m agent.Model, turns *turns, redact func(string) string) *gateway {
	return &gateway{run: run, model: m, turns: turns, redact: redact, slots: semaphore.NewWeighted(maxRequests)}
}

// close waits until the requests that are under way have been charged. The run must have ended.
func (g *gateway) close() { _ = g.slots.Acquire(context.Background(), maxRequests) }

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	format := formats[r.URL.Path]
	if r.Method != http.MethodPost || format == "" {
		refuse(w, http.StatusNotFound, fmt.Errorf("the gateway does not serve %s %.100q", r.Method, r.URL.Path))
		return
	}
	if !slices.Contains(g.model.Formats, format) {
		err := wrongProvider("the engine", format, g.model.Name)
		g.turns.noteFailure(err)
		refuse(w, http.StatusNotFound, err)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err == nil {
		body, err = screen(body, format, g.model.AtProvider)
	}
	if err != nil {
		g.turns.noteFailure(fault.Permanent("", "Handoff's gateway refused a request of the engine: %w", err))
		refuse(w, http.StatusBadRequest, err)
		return
	}
	if err := g.slots.Acquire(g.run, 1); err != nil {
		refuse(w, http.StatusBadRequest, err)
		return
	}
	defer g.slots.Release(1)
	if err := g.turns.admit(g.run); err != nil {
		refuse(w, http.StatusBadRequest, err)
		return
	}
	request := model.Relayed{Format: format, Body: secret.MaskJSON(body, g.redact), Header: http.Header{}}
	if features := r.Header.Values("Anthropic-Beta"); len(features) > 0 {
		request.Header["Anthropic-Beta"] = features
	}
	g.relay(w, request)
}

func (g *gateway) relay(w http.ResponseWriter, request model.Relayed) {
	streaming := false
	// The last event is held back until the call is charged, so that the engine's next call meets the new total.
	var held []byte
	request.OnEvent = func(event []byte) {
		if !streaming && g.turns.harness.Flush(g.run) != nil {
			return
		}
		if !streaming {
			streaming = true
			w.Header().Set("Content-Type", "text/event-stream")
		}
		_, _ = w.Write(held)
		_ = http.NewResponseController(w).Flush()
		held = event
	}
	began := time.Now()
	reply, err := g.model.Client.(model.Relayer).Relay(g.run, request)
	if err == nil {
		g.turns.harness.Charge(reply.Usage, time.Since(began))
		err = g.turns.harness.Flush(g.run)
	} else {
		g.turns.harness.ChargeFailure(reply, len(request.Body))
	}
	if err == nil {
		g.turns.noteReply(reply.Text)
		_, _ = w.Write(held)
		return
	}
	g.turns.noteFailure(err)
	if !streaming {
		refuse(w, model.StatusOf(err), err)
	}
}

// refuse answers with an error that clients of every format can read.
func refuse(w http.ResponseWriter, status int, cause error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	detail := map[string]string{"type": "api_error", "message": cause.Error()}
	_ = json.NewEncoder(w).Encode(map[string]any{"type": "error", "error": detail})
}
