package agent_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/modeltest"
)

// memoryLog is an agent.Log that stores events only when flushed. Like a server's log, it may store inbox
// messages ahead of queued events.
type memoryLog struct {
	mu                              sync.Mutex
	queued, stored, streamed, inbox []event.Event
	// trace lists, in order, the steps whose order tests check.
	trace    []string
	flushErr error
}

func (l *memoryLog) locked(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *memoryLog) note(step string) { l.locked(func() { l.trace = append(l.trace, step) }) }

func (l *memoryLog) send(text string) {
	l.locked(func() { l.inbox = append(l.inbox, event.New(event.UserMessage{Content: text})) })
}

func (l *memoryLog) Record(events ...event.Event) {
	l.locked(func() { l.queued = append(l.queued, events...) })
}

func (l *memoryLog) Checkpoint(turn int, wrote bool, end event.Event) {
	l.note(fmt.Sprintf("finish %d %t", turn, wrote))
	l.Record(end)
}

func (l *memoryLog) Flush(context.Context) error {
	l.note("flush")
	l.locked(func() {
		l.stored = append(l.stored, l.queued...)
		l.queued = nil
	})
	return l.flushErr
}

func (l *memoryLog) Stream(e event.Event) { l.locked(func() { l.streamed = append(l.streamed, e) }) }

func (l *memoryLog) Inbox(context.Context) (messages []event.Event, _ error) {
	l.note("inbox")
	l.locked(func() {
		messages = l.inbox
		l.stored = append(l.stored, l.inbox...)
		l.inbox = nil
	})
	return messages, nil
}

// harness runs an agent with real tools and a real model client against a scripted model. Its inbox starts
// with one task.
type harness struct {
	agent.Config
	t      *testing.T
	log    *memoryLog
	server *modeltest.Server
	waits  []time.Duration
}

func newHarness(t *testing.T, provider string, steps ...modeltest.Step) *harness {
	server, err := modeltest.Start(modeltest.Options{})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	server.Script("", steps...)
	client, err := model.New(server.Config(provider))
	require.NoError(t, err)
	root := t.TempDir()
	tools := tool.NewLocal(tool.Options{Root: root, Env: []string{"PATH=" + os.Getenv("PATH")}})
	t.Cleanup(tools.Close)

	h := &harness{t: t, log: &memoryLog{}, server: server}
	h.Config = agent.Config{
		Models:      []agent.Model{{Client: client, Name: modeltest.Model}},
		UndoesTurns: true,
		Executor:    tools,
		Log:         h.log,
		Root:        root,
	}
	h.Backoff = func(_ int, asked time.Duration) time.Duration {
		h.waits = append(h.waits, asked)
		return 0
	}
	h.log.send("Do the task")
	return h
}

func (h *harness) run() (agent.Outcome, error) {
	return agent.Run(h.t.Context(), h.Config, slices.Clone(h.log.stored))
}

func (h *harness) outcome() agent.Outcome {
	h.t.Helper()
	outcome, err := h.run()
	require.NoError(h.t, err)
	return outcome
}

func (h *harness) lastRequest() modeltest.Request {
	requests := h.server.Requests("")
	return requests[len(requests)-1]
}

func (h *harness) addTool(name string, readOnly bool, run func() (tool.Result, error)) {
	h.HostTools = append(h.HostTools, agent.HostTool{
		Definition: tool.Definition{Name: name, ReadOnly: readOnly, Schema: []byte(`{"type":"object"}`)},
		Run:        func(context.Context, model.ToolCall) (tool.Result, error) { return run() },
	})
}

func payloads[P event.Payload](events []event.Event) []P {
	var found []P
	for _, e := range events {
		if p, ok := event.As[P](e); ok {
			found = append(found, p)
		}
	}
	return found
}

func eachProvider(t *testing.T, test func(t *testing.T, provider string)) {
	for _, provider := range model.Providers {
		t.Run(provider, func(t *testing.T) { test(t, provider) })
	}
}
