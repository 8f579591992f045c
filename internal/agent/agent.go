// Package agent is the loop between a model and its tools. Its only state is the event log,
// so any process that has the log can carry on.
package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

// Executor runs the built-in tools where the files are. An error is a fault that ends the run.
type Executor interface {
	Run(ctx context.Context, call tool.Call, onOutput func(string)) (tool.Result, error)
}

// Log is where a run's events go, and where its messages come from.
type Log interface {
	// Record queues durable events in order. It never blocks on I/O, and is safe for concurrent use.
	Record(events ...event.Event)
	// FinishTurn queues the turn's checkpoint with its TurnEnd event. wrote means that the work tree may have changed.
	FinishTurn(turn int, wrote bool, end event.Event)
	// Flush returns when everything queued is durable.
	Flush(ctx context.Context) error
	// Stream shows an ephemeral event to whoever is watching. It is safe for concurrent use.
	Stream(e event.Event)
	// Inbox takes the new user.message events, which it has already stored.
	Inbox(ctx context.Context) ([]event.Event, error)
}

// HostTool is a tool that runs in the caller's process. An error is a fault that ends the run.
type HostTool struct {
	Definition tool.Definition
	Run        func(ctx context.Context, arguments json.RawMessage) (tool.Result, error)
}

// Config is what one run needs.
type Config struct {
	Model     model.Client
	ModelName string
	Executor  Executor
	Log       Log
	HostTools []HostTool
	// Root is the working directory as the model sees it.
	Root string
	// Briefing is the caller's part of the system prompt. Changing it between runs costs the prompt cache.
	Briefing string
	// ResumeNotice is what the model is told first if it has replied before, such as what is gone since.
	ResumeNotice string
	// Redact, if set, removes secrets from what tools return, before the log and the model see it.
	Redact func(string) string
	// MaxTurns bounds this run. Zero means DefaultMaxTurns.
	MaxTurns int
	// Backoff, if set, gives the wait after a model call has failed that many times in a row.
	// asked is the wait that the provider asked for, if any.
	Backoff func(failures int, asked time.Duration) time.Duration
}

// Outcome is how a run ended. One of its fields is set.
type Outcome struct {
	// Answer is the model's final message.
	Answer string
	// Limit is a sentence that says which limit ended the run before an answer.
	Limit string
}

// flushTimeout bounds saving the log of a run that has failed or was cancelled.
const flushTimeout = 10 * time.Second

// Run continues the conversation in history until the model answers or a limit is reached.
// After an error the last turn may be unfinished: the next run expects its file changes to be undone.
func Run(ctx context.Context, cfg Config, history []event.Event) (Outcome, error) {
	r, err := newRun(cfg, history)
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := r.loop(ctx)
	if err == nil {
		return outcome, cfg.Log.Flush(ctx)
	}
	flushCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
	defer cancel()
	_ = cfg.Log.Flush(flushCtx) // The first fault is the one to report.
	return Outcome{}, cmp.Or(ctx.Err(), err)
}
