package client

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

const (
	// maxSilence is how long a stream may be silent before it counts as dead. The server sends keep-alives far more
	// often.
	maxSilence = 30 * time.Second
	// maxOutage is how long Follow keeps reconnecting. It is long enough for the server to restart.
	maxOutage           = 5 * time.Minute
	firstWait, longWait = 100 * time.Millisecond, 5 * time.Second
)

// Log reads a task's stored events, each once and in order.
type Log struct {
	Client *Client
	TaskID string
	Show   func(event.Event)
	// Dropped is called with the first error of each outage, before Follow reconnects.
	Dropped func(error)

	after int64
	// downSince is zero while the server answers.
	downSince time.Time
}

// CatchUp shows the events that are stored now, without waiting for more.
func (l *Log) CatchUp(ctx context.Context) error {
	for more := true; more; {
		var page struct {
			Events  []event.Event
			HasMore bool `json:"has_more"`
		}
		if err := l.Client.get(ctx, l.path(), &page); err != nil {
			return err
		}
		for _, e := range page.Events {
			l.show(e)
		}
		more = page.HasMore
	}
	return nil
}

// evidencePoll is how often Follow asks about pending evidence, whose end changes no phase.
const evidencePoll = 500 * time.Millisecond

// Follow shows events until the task has ended or needs a person, and no evidence is pending. It returns that task.
func (l *Log) Follow(ctx context.Context) (Task, error) {
	for {
		t, done, err := l.followOnce(ctx)
		if done {
			return t, nil
		}
		if err != nil && !l.waitToRetry(ctx, err) {
			return t, err
		}
	}
}

// followOnce reads the task, and then either finishes its log or streams it for a while. The log may show earlier
// times when the task was inactive, so only the task's current phase decides whether following is done.
func (l *Log) followOnce(ctx context.Context) (t Task, done bool, err error) {
	t, err = l.Client.Task(ctx, l.TaskID)
	if err != nil {
		return t, false, err
	}
	if !inactive(t.Phase) {
		return t, false, l.streamUntilInactive(ctx)
	}
	err = l.CatchUp(ctx)
	if err != nil || !t.Evidence.Pending {
		return t, err == nil, err
	}
	select {
	case <-time.After(evidencePoll):
	case <-ctx.Done():
	}
	return t, false, ctx.Err()
}

// inactive reports whether a task in this phase has ended or waits for a person.
func inactive(phase task.Phase) bool {
	return phase.Idle() || phase.Over() || phase == task.WaitingForUser
}

// waitToRetry pauses after a failure, and reports whether to try again.
func (l *Log) waitToRetry(ctx context.Context, failure error) bool {
	if Refused(failure) || ctx.Err() != nil {
		return false
	}
	if l.downSince.IsZero() {
		l.downSince = time.Now()
		l.Dropped(failure)
	}
	down := time.Since(l.downSince)
	select {
	case <-time.After(min(firstWait+down/2, longWait)):
		return down < maxOutage
	case <-ctx.Done():
		return false
	}
}

// streamUntilInactive shows streamed events until one of them moves the task to an inactive phase.
func (l *Log) streamUntilInactive(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A connection can die without closing, as when a laptop sleeps.
	watchdog := time.AfterFunc(maxSilence, cancel)
	defer watchdog.Stop()
	stream, err := l.Client.send(ctx, http.MethodGet, l.path(), "text/event-stream", nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	for lines := bufio.NewReader(stream); ; watchdog.Reset(maxSilence) {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return fmt.Errorf("reading the log: %w", err)
		}
		watchdog.Stop() // Show may wait for a pager.
		l.downSince = time.Time{}
		data, isEvent := bytes.CutPrefix(line, []byte("data:"))
		if !isEvent {
			continue
		}
		var e event.Event
		if err := json.Unmarshal(data, &e); err != nil {
			return fmt.Errorf("reading the log: %w", err)
		}
		l.show(e)
		if moved, ok := event.As[event.PhaseChanged](e); ok && inactive(task.Phase(moved.Phase)) {
			return nil
		}
	}
}

func (l *Log) path() string { return fmt.Sprintf("%s/events?after=%d", taskPath(l.TaskID), l.after) }

// show shows an event, unless it was shown before or is ephemeral. An ephemeral event has no Seq.
func (l *Log) show(e event.Event) {
	if e.Seq > l.after {
		l.after = e.Seq
		l.Show(e)
	}
}
