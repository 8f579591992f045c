package model

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/plainjson"
)

const (
	// stallTimeout is long because many servers send nothing while the model reasons or reads a long prompt. TCP's
	// keep-alive notices a dead connection much sooner.
	stallTimeout = 20 * time.Minute
	// replyTimeout ends a stream that keep-alive messages would otherwise hold open for ever.
	replyTimeout   = time.Hour
	maxStreamBytes = 64 << 20
	// closeGrace is how long to wait for a finished stream to close, so that its connection can be reused.
	closeGrace = 100 * time.Millisecond
)

var (
	errStalled = errors.New("the model took too long to answer")
	errCut     = errors.New("the model's reply was cut off")
)

// endpoint is the HTTP part that all providers share: it posts a JSON request and reads server-sent events.
//
// The providers' SDKs are used only to split the stream into events, and in tests to cross-check the formats. Their
// request types encode the conversation again at every level of nesting (see BenchmarkEncoding), and linking them adds
// to the memory of every run.
type endpoint struct {
	cfg    Config
	url    string
	stall  time.Duration
	header http.Header
	http   *http.Client
}

func newEndpoint(cfg Config, url string, header http.Header) endpoint {
	return endpoint{cfg: cfg, url: url, stall: stallTimeout, header: header, http: newHTTPClient(cfg)}
}

// assembler builds a reply from one provider's events.
type assembler interface {
	// begin notes that the provider has taken the request, and so may bill for it.
	begin()
	// add takes one event's data and reports whether it was the last.
	add(data []byte) (last bool, err error)
	// finish returns the reply. It fails unless the events said why the reply ended.
	finish() (*draft, error)
	// failedWith returns what is known of the tokens of a call that failed.
	failedWith(err error) Reply
}

// exchange sends body and returns the reply that events assembles. The caller must classify the error.
func (e *endpoint) exchange(ctx context.Context, body any, events assembler) (*draft, error) {
	encoded, err := plainjson.Marshal(body)
	if err != nil {
		return nil, fault.Permanent("", "encoding the request to the model: %w", err)
	}
	if err := e.stream(ctx, encoded, events); err != nil {
		return nil, err
	}
	return events.finish()
}

// stream posts body and passes each event of the response to events. It gives up if the server stays silent for
// e.stall.
func (e *endpoint) stream(ctx context.Context, body []byte, events assembler) error {
	ctx, cancelTimeout := context.WithTimeoutCause(ctx, replyTimeout, errStalled)
	defer cancelTimeout()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(e.stall, func() { cancel(errStalled) })
	defer watchdog.Stop()

	var written atomic.Bool
	trace := &httptrace.ClientTrace{WroteRequest: func(w httptrace.WroteRequestInfo) { written.Store(w.Err == nil) }}
	traced := httptrace.WithClientTrace(ctx, trace)
	request, err := http.NewRequestWithContext(traced, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"handoff"}}
	// With this key, which is not sent, Go repeats a request that finds its idle connection closed. llama.cpp closes
	// the connection after every stream, without saying that it will.
	request.Header["Idempotency-Key"] = nil
	maps.Copy(request.Header, e.header)
	res, err := e.send(request)
	if res != nil {
		defer res.Body.Close()
	}
	switch {
	case ctx.Err() != nil:
		if written.Load() { // Many servers send no headers until the first token.
			events.begin()
		}
		return context.Cause(ctx)
	case res != nil && res.StatusCode >= http.StatusMultipleChoices:
		return readRejection(res)
	case err != nil:
		return fmt.Errorf("reaching the model: %w", err)
	}
	if kind := res.Header.Get("Content-Type"); strings.Contains(kind, "html") || strings.Contains(kind, "/json") {
		return fault.Permanent("Check the base URL, and that the server can stream.",
			"%s answered with a page or document, not a stream of events", e.url)
	}

	events.begin()
	watched := &watchedBody{Reader: io.LimitReader(res.Body, maxStreamBytes), alive: func() { watchdog.Reset(e.stall) }}
	decoder := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(watched)})
	for decoder.Next() {
		last, err := events.add(bytes.TrimSpace(decoder.Event().Data))
		if err != nil {
			return err
		}
		if last {
			watchdog.Reset(closeGrace)
			_, _ = io.Copy(io.Discard, res.Body)
			return nil
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := decoder.Err(); err != nil {
		return fmt.Errorf("%w: %w", errCut, err)
	}
	return nil
}

// watchedBody calls alive after every read, so that even a keep-alive comment resets the stall timer.
type watchedBody struct {
	io.Reader
	alive func()
}

func (b *watchedBody) Read(p []byte) (int, error) {
	defer b.alive()
	return b.Reader.Read(p)
}

// decodeEvent decodes an event's JSON. It ignores an empty event, which some gateways send as a keep-alive.
func decodeEvent(data []byte, into any) error {
	if len(data) == 0 {
		return nil
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("reading the model's reply: %w", err)
	}
	return nil
}
