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
	// maxSilence is many times the pause between the server's keep-alive comments.
	maxSilence = 30 * time.Second
	// maxOutage outlasts a restart of the server.
	maxOutage           = 5 * time.Minute
	firstWait, longWait = 100 * time.Millisecond, 5 * time.Second
)

// Log reads a task's stored events, each once and in order.
type Log struct {
	Client *Client
	TaskID string
	Show   func(event.Event)
	// Dropped hears of the first failure of each outage that Follow waits out.
	Dropped func(error)

	after int64
	// downSince is zero while the server answers.
	downSince time.Time
}

// CatchUp shows the events that are there now.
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
			l.take(e)
		}
		more = page.HasMore
	}
	return nil
}

// Follow shows events until it is a person's move, and returns the task as it then stands.
func (l *Log) Follow(ctx context.Context) (Task, error) {
	for {
		// The log can hold earlier rests, so only the task says whether one is the last.
		t, err := l.Client.Task(ctx, l.TaskID)
		if err == nil && rests(t.Phase) {
			err = l.CatchUp(ctx)
			if err == nil {
				return t, nil
			}
		} else if err == nil {
			err = l.streamToRest(ctx)
		}
		if err != nil && !l.waitOut(ctx, err) {
			return t, err
		}
	}
}

func rests(phase task.Phase) bool {
	return phase.Idle() || phase.Over() || phase == task.WaitingForUser
}

// waitOut pauses after a failure, and reports whether to try again.
func (l *Log) waitOut(ctx context.Context, failure error) bool {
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

func (l *Log) streamToRest(ctx context.Context) error {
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
		l.take(e)
		if moved, ok := event.As[event.PhaseChanged](e); ok && rests(task.Phase(moved.Phase)) {
			return nil
		}
	}
}

func (l *Log) path() string { return fmt.Sprintf("%s/events?after=%d", taskPath(l.TaskID), l.after) }

// take passes over ephemeral events, which have no seq.
func (l *Log) take(e event.Event) {
	if e.Seq > l.after {
		l.after = e.Seq
		l.Show(e)
	}
}
