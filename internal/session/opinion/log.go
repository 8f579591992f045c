package opinion

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/event"
)

// runLog is the reviewer's agent.Log. It stores the reviewer's events in the task's log as a sub-agent's, and takes no
// checkpoints.
type runLog struct {
	agentID string
	store   func([]event.Event) error
	stream  func(event.Event)
	started time.Time

	mu sync.Mutex
	// own holds the events as the reviewer's loop wrote them, in which the reviewer is the main agent.
	own           []event.Event
	inbox, queued []event.Event
	totals        event.SubagentCompleted
}

func (l *runLog) start(heading event.SubagentStarted) {
	heading.ToolCallID = l.agentID // No call started the reviewer, but readers of sub-agents' events expect an ID.
	l.started = time.Now()
	l.totals.Subagent = heading.Subagent
	l.queue(event.New(heading))
}

// finish stores the reviewer's last event, together with its conclusion if that is not nil.
func (l *runLog) finish(failure string, conclusion *event.Opinion) error {
	l.totals.DurationMs = time.Since(l.started).Milliseconds()
	if failure == "" {
		l.queue(event.New(l.totals))
	} else {
		l.queue(event.New(event.SubagentFailed{SubagentCompleted: l.totals, Error: failure}))
	}
	if conclusion != nil {
		l.queue(event.New(*conclusion))
	}
	return l.Flush(context.Background())
}

func (l *runLog) queue(e event.Event) {
	e.AgentID = l.agentID
	l.queued = append(l.queued, e)
}

func (l *runLog) send(message event.UserMessage) { l.inbox = append(l.inbox, event.New(message)) }

func (l *runLog) history() []event.Event { return slices.Clone(l.own) }

func (l *runLog) Record(events ...event.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.own = append(l.own, events...)
	for _, e := range events {
		event.On(e, func(usage event.Usage) { l.totals.TotalTokens += usage.Total() })
		event.On(e, func(event.ToolStart) { l.totals.TotalToolCalls++ })
		// A client would take these for news of the task's own agent.
		aboutSession := event.Is[event.SubagentSelected](e) || event.Is[event.SubagentDeselected](e) ||
			event.Is[event.TaskComplete](e)
		if !aboutSession {
			l.queue(e)
		}
	}
}

func (l *runLog) Checkpoint(_ int, _ bool, end event.Event) { l.Record(end) }

func (l *runLog) Flush(context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queued) == 0 {
		return nil
	}
	if err := l.store(l.queued); err != nil {
		return fmt.Errorf("storing the second opinion's events: %w", err)
	}
	l.queued = nil
	return nil
}

func (l *runLog) Stream(e event.Event) {
	e.AgentID = l.agentID
	l.stream(e)
}

// Inbox is called before each turn. It also stores the last turn, so that people see it while the model thinks.
func (l *runLog) Inbox(ctx context.Context) ([]event.Event, error) {
	messages := l.inbox
	l.inbox = nil
	l.Record(messages...)
	return messages, l.Flush(ctx)
}
