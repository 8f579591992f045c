package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"

	acp "github.com/coder/acp-go-sdk"

	"github.com/handoff/handoff/internal/untrusted"
)

const maxStderrBytes = 2000

// program is a running engine, and its one session.
type program struct {
	name       string
	process    io.ReadWriteCloser
	connection *acp.Connection
	stderr     stderrTail
	session    string
	// seesImages and reachesHTTP are from what it says that it can do.
	seesImages, reachesHTTP bool
}

type object = map[string]any

func start(ctx context.Context, e Engine, env []string, heard *updates) (_ *program, err error) {
	p := &program{name: e.Name}
	p.process, err = e.Sandbox.Start(ctx, e.Command, env, &p.stderr)
	if err != nil {
		return nil, fmt.Errorf("starting the engine %s: %w", e.Name, err)
	}
	p.connection = acp.NewConnection(heard.handle, p.process, p.process)
	p.connection.SetLogger(slog.New(slog.DiscardHandler)) // An engine must not write to the worker's log.
	return p, nil
}

func (p *program) close() { _ = p.process.Close() }

// call sends a request. If the engine has exited, the error has its last words.
func call[T any](ctx context.Context, p *program, method string, params object) (T, error) {
	answer, err := acp.SendRequest[T](p.connection, ctx, method, params)
	if err == nil {
		return answer, nil
	}
	select {
	case <-p.connection.Done():
		return answer, fmt.Errorf("the engine %s exited: %s", p.name, p.stderr.text())
	default:
		return answer, fmt.Errorf(
			"the engine %s failed at %s: %s",
			p.name,
			method,
			untrusted.Line(messageOf(err), 1000),
		)
	}
}

// messageOf returns the words of an engine's error, which the protocol's library would print as JSON.
func messageOf(err error) string {
	refusal, isRefusal := errors.AsType[*acp.RequestError](err)
	if !isRefusal {
		return err.Error()
	}
	parts := []string{refusal.Message}
	var data any
	_ = json.Unmarshal(refusal.Data, &data) // Many errors have no data.
	details, _ := data.(map[string]any)
	for _, detail := range []any{data, details["message"], details["details"], details["error"]} {
		if text, isText := detail.(string); isText {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, ": ")
}

type sessionOptions struct {
	root, toolsURL, instructions string
	meta                         object
}

// openSession resumes a saved session. If there is none, or the engine cannot resume it, it starts a new one.
func (p *program) openSession(ctx context.Context, saved string, options sessionOptions) (isNew bool, _ error) {
	if err := p.initialize(ctx); err != nil {
		return false, err
	}
	params := object{"cwd": options.root, "mcpServers": []object{}, "_meta": options.meta}
	if p.reachesHTTP {
		params["mcpServers"] = []object{
			{"type": "http", "name": "handoff", "url": options.toolsURL, "headers": []any{}},
		}
	}
	if options.instructions != "" {
		params["systemPrompt"] = object{"mode": "append", "content": []contentBlock{textBlock(options.instructions)}}
	}
	if saved != "" {
		params["sessionId"] = saved
		if _, err := call[json.RawMessage](ctx, p, "session/resume", params); err == nil {
			p.session = saved
			return false, nil
		}
		delete(params, "sessionId")
	}
	opened, err := call[struct{ SessionID string }](ctx, p, "session/new", params)
	if err != nil {
		return false, err
	}
	p.session = untrusted.FirstBytes(opened.SessionID, 200)
	// An engine that has a title asks the model for none. One that knows no titles refuses this, which does no harm.
	_, _ = call[json.RawMessage](ctx, p, "session/set_title", object{"sessionId": p.session, "title": "Handoff"})
	return true, nil
}

func (p *program) initialize(ctx context.Context) error {
	type greeting struct {
		AgentCapabilities struct {
			PromptCapabilities struct{ Image bool }
			MCPCapabilities    struct{ HTTP bool }
		}
	}
	said, err := call[greeting](ctx, p, "initialize", object{"protocolVersion": 1, "clientCapabilities": object{}})
	p.seesImages = said.AgentCapabilities.PromptCapabilities.Image
	p.reachesHTTP = said.AgentCapabilities.MCPCapabilities.HTTP
	return err
}

func (p *program) setMode(ctx context.Context, mode string) (err error) {
	if mode != "" {
		_, err = call[json.RawMessage](ctx, p, "session/set_mode", object{"sessionId": p.session, "modeId": mode})
	}
	return err
}

// prompt returns when the engine has stopped working, with its reason.
func (p *program) prompt(ctx context.Context, blocks []contentBlock) (reason string, _ error) {
	stopped, err := call[struct{ StopReason string }](ctx, p, "session/prompt",
		object{"sessionId": p.session, "prompt": blocks})
	return stopped.StopReason, err
}

// cancel has prompt return. If the engine is gone, prompt says so.
func (p *program) cancel(ctx context.Context) {
	_ = p.connection.SendNotification(ctx, "session/cancel", object{"sessionId": p.session})
}

// stderrTail keeps the end of what an engine writes to standard error.
type stderrTail struct {
	mu   sync.Mutex
	last []byte
}

func (t *stderrTail) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = append(t.last, text...)
	t.last = slices.Delete(t.last, 0, max(0, len(t.last)-maxStderrBytes))
	return len(text), nil
}

func (t *stderrTail) text() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return untrusted.Line(strings.ToValidUTF8(string(t.last), ""), maxStderrBytes)
}
