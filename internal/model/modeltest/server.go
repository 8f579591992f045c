// Package modeltest is a scripted model on a loopback port, for tests and the demo. It serves Anthropic's messages API
// and OpenAI's chat completions and responses APIs, and refuses the requests that they refuse.
package modeltest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/model"
)

// The only API key and model name that the server accepts.
const (
	APIKey = "scripted-model-key"
	Model  = "scripted"
)

// Options adjusts a server. The zero value suits tests.
type Options struct {
	// Addr is where to listen. The default is a free loopback port.
	Addr string
	// Pace is the pause between a stream's events, which lets a person watch a reply arrive.
	Pace time.Duration
	// Window, if set, is the context window that the server tells of, as Ollama does.
	Window int
}

// Server plays scripts to any number of conversations at once.
type Server struct {
	// URL is the base URL for every provider.
	URL  string
	pace time.Duration
	http *http.Server

	mu       sync.Mutex
	scripts  map[string][]Step
	requests []Request
	// needsReasoning holds the digests of the conversations whose next reply had reasoning, which must be sent back.
	needsReasoning map[string]bool
}

// Start returns a listening server. The caller must Close it.
func Start(opts Options) (*Server, error) {
	listener, err := net.Listen("tcp", cmp.Or(opts.Addr, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("starting the scripted model: %w", err)
	}
	s := &Server{
		URL:            "http://" + listener.Addr().String(),
		pace:           opts.Pace,
		scripts:        map[string][]Step{},
		needsReasoning: map[string]bool{},
	}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.handler(anthropicFormat{}))
	mux.Handle("POST /v1/chat/completions", s.handler(openAIFormat{}))
	mux.Handle("POST /v1/responses", s.handler(responsesFormat{}))
	mux.HandleFunc("GET /api/ps", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, encode(Args{"models": []Args{{"name": Model + ":latest", "context_length": opts.Window}}}))
	})
	s.http = &http.Server{Handler: mux}
	go s.http.Serve(listener) //nolint:errcheck // It returns only once the server is closed.
	return s, nil
}

// Close stops the server, and ends the requests that it is holding.
func (s *Server) Close() { _ = s.http.Close() }

// Config returns the settings that reach the server as one of model.Providers.
func (s *Server) Config(provider string) model.Config {
	return model.Config{Provider: provider, Model: Model, BaseURL: s.URL, APIKey: APIKey}
}

// Script sets the steps for conversations whose first user message contains match. The longest match wins, so "" is a
// fallback. A request with n assistant messages gets step n, so a conversation can be resumed.
//
// Unless they have a match other than "", a probe passes and a request without tools gets the reply "OK".
func (s *Server) Script(match string, steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[match] = steps
}

// Requests returns, in order, the well-formed requests whose first user message contains match.
func (s *Server) Requests(match string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests),
		func(r Request) bool { return !strings.Contains(r.Prompt(), match) })
}

// format is one provider's wire format.
type format interface {
	key(header http.Header) string
	// parse decodes a request, and applies the rules that only this provider has.
	parse(header http.Header, body []byte) (Request, error)
	// sign returns the signature of reasoning that follows the messages with this digest.
	sign(digest, reasoning string) string
	events(req Request, res Response) []string
	errorBody(status int, message string) any
	wording() wording
}

// wording holds a provider's messages for the errors that a client must recognise.
type wording struct{ contextFull, badReasoning, missingReasoning string }

func (s *Server) handler(f format) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		received := time.Now()
		req, err := f.parse(r.Header, body)
		req.Header = r.Header
		req.Body = body
		if err == nil {
			req.returnImagesToResults()
			req.digests = req.digest(r.URL.Path)
			err = s.check(f, req)
		}
		req.Checking = time.Since(received)
		var res Response
		switch {
		case f.key(r.Header) != APIKey:
			res = Response{Status: http.StatusUnauthorized, Text: "Incorrect API key provided: " + f.key(r.Header)}
		case err != nil:
			res = Response{Status: http.StatusBadRequest, Text: err.Error()}
		case req.Model != Model:
			res = Response{Status: http.StatusNotFound, Text: "model: " + req.Model}
		default:
			step := s.admit(&req)
			res = step(r.Context(), req)
		}
		if res.ContextFull {
			res = Response{Status: http.StatusBadRequest, Text: f.wording().contextFull}
		}
		if res.Status == 0 {
			s.expectReasoning(req, res)
			s.stream(r.Context(), w, f.events(req, res.withCallIDs(req)), res.Cut)
			return
		}
		if res.RetryAfter > 0 {
			w.Header().Set("Retry-After", fmt.Sprint(res.RetryAfter.Seconds()))
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(res.Status)
		fmt.Fprint(w, encode(f.errorBody(res.Status, res.Text)))
	}
}

// check refuses a conversation that the provider would refuse.
func (s *Server) check(f format, req Request) error {
	if err := req.checkHistory(); err != nil {
		return err
	}
	if err := req.checkImages(); err != nil {
		return err
	}
	return s.checkReasoning(f, req)
}

// admit records a request and picks its step.
func (s *Server) admit(req *Request) Step {
	s.mu.Lock()
	defer s.mu.Unlock()
	prompt := req.Prompt()
	for _, earlier := range s.requests {
		if earlier.Step == req.Step && earlier.Prompt() == prompt {
			req.Try++
		}
	}
	s.requests = append(s.requests, *req)

	best := ""
	for match := range s.scripts {
		if strings.Contains(prompt, match) && cmp.Or(len(match)-len(best), strings.Compare(best, match)) > 0 {
			best = match
		}
	}
	switch steps := s.scripts[best]; {
	case best == "" && req.IsProbe() && req.Step == 0:
		return Call(model.ProbeTool, Args{})
	case best == "" && (req.IsProbe() || len(req.Tools) == 0):
		return Say("OK")
	case req.Step < len(steps):
		return steps[req.Step]
	}
	return Reply(Response{
		Status: http.StatusBadRequest,
		Text:   fmt.Sprintf("the scripted model has no step %d for %.80q", req.Step, prompt),
	})
}

// eventsAfterContent is how many events of each format follow the last piece of content.
const eventsAfterContent = 3

func (s *Server) stream(ctx context.Context, w http.ResponseWriter, events []string, cut bool) {
	if cut {
		// The HTTP response still ends cleanly, which makes the cut hardest for a client to notice.
		events = events[:max(1, len(events)-eventsAfterContent)]
	}
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	for _, event := range events {
		fmt.Fprint(w, event, "\n\n")
		if http.NewResponseController(w).Flush() != nil {
			return
		}
		pause(ctx, s.pace)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
