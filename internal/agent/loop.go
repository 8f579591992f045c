package agent

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
)

// What the loop itself tells the model.
const (
	emptyNudge     = "Your reply was empty. Carry on with the task, or give your final message if it is done."
	truncatedNudge = "Your reply was cut off by the output limit. Carry on in smaller steps, or give a shorter final message."
	interrupted    = "Interrupted: the work tree was restored to how it was before this turn, so any file changes by this call were undone. Make the call again if you still need it."
)

// run is one agent at work on one conversation.
type run struct {
	Config
	system string
	gate   *gate
	conv   conversation
	limits limits
}

func newRun(cfg Config, history []event.Event) (*run, error) {
	g, err := newGate(cfg)
	if err != nil {
		return nil, err
	}
	r := &run{Config: cfg, system: systemPrompt(cfg), gate: g, limits: limits{maxTurns: cmp.Or(max(0, cfg.MaxTurns), DefaultMaxTurns)}}
	if r.conv.apply(history...); r.conv.replyEnd == 0 {
		r.ResumeNotice = ""
	}
	return r, nil
}

func (r *run) loop(ctx context.Context) (Outcome, error) {
	r.closeInterruptedTurn()
	for {
		if err := ctx.Err(); err != nil {
			return Outcome{}, err
		}
		// Messages stay in the inbox when there is no turn left to act on them.
		if _, answered := r.conv.answer(); answered || r.limits.reached() == "" {
			if err := r.readInbox(ctx); err != nil {
				return Outcome{}, err
			}
		}
		if answer, ok := r.conv.answer(); ok {
			return Outcome{Answer: answer}, nil
		}
		if limit := r.limits.reached(); limit != "" {
			return Outcome{Limit: limit}, nil
		}
		// Notices come after the inbox, which stores its messages at once: the log keeps the model's order.
		r.notify(r.nudge())
		r.notify(r.ResumeNotice)
		r.ResumeNotice = ""
		r.notify(r.limits.warning())
		if err := r.takeTurn(ctx); err != nil {
			return Outcome{}, err
		}
	}
}

// record is the only way that the loop changes the conversation, so a replay cannot differ from it.
func (r *run) record(payloads ...event.Payload) {
	events := make([]event.Event, len(payloads))
	for i, payload := range payloads {
		events[i] = event.New(payload)
	}
	r.conv.apply(events...)
	r.Log.Record(events...)
}

func (r *run) readInbox(ctx context.Context) error {
	messages, err := r.Log.Inbox(ctx)
	if err != nil {
		return fmt.Errorf("reading the inbox: %w", err)
	}
	if len(messages) > 0 {
		r.conv.apply(messages...)
		r.limits.forgetRepeats()
	}
	if len(r.conv.messages) == 0 {
		return fault.Permanent("", "the agent was given no task")
	}
	return nil
}

func (r *run) notify(text string) {
	if text != "" {
		r.record(event.UserMessage{Content: text, Source: event.SourceHandoff})
	}
}

// nudge follows a reply that was neither an answer nor a call.
func (r *run) nudge() string {
	switch {
	case !r.conv.endsInReply():
		return ""
	case r.conv.truncated:
		return truncatedNudge
	}
	return emptyNudge
}

func (r *run) takeTurn(ctx context.Context) error {
	// A turn that got no reply is taken up again. Finishing it would make an outage look like progress.
	if r.conv.stage != awaitingReply {
		r.record(event.TurnStart{TurnID: strconv.Itoa(r.conv.turn + 1)})
	}
	if err := r.ask(ctx); err != nil {
		return err
	}
	// This also waits for the previous turn's checkpoint, which no tool may overlap.
	if err := r.Log.Flush(ctx); err != nil {
		return fmt.Errorf("storing the model's reply: %w", err)
	}
	wrote, err := r.runCalls(ctx)
	if err != nil {
		return err
	}
	r.limits.countTurn(r.conv.lastTurn(), r.conv.truncated)
	// A command left running can write at any time. The run's last checkpoint catches up with it.
	_, answered := r.conv.answer()
	isLast := answered || r.limits.reached() != ""
	r.finishTurn(wrote || (isLast && r.gate.ranCommand.Load()))
	return nil
}

func (r *run) finishTurn(wrote bool) {
	end := event.New(event.TurnEnd{TurnID: strconv.Itoa(r.conv.turn)})
	r.conv.apply(end)
	r.Log.FinishTurn(r.conv.turn, wrote, end)
}

// closeInterruptedTurn voids even the results that were stored, since their effects are gone.
func (r *run) closeInterruptedTurn() {
	if r.conv.stage != replied {
		return
	}
	for _, call := range r.conv.calls() {
		r.record(event.ToolComplete{ToolCallID: call.ID, Error: &event.ToolError{Message: interrupted, Code: "interrupted"}})
	}
	r.finishTurn(false)
}
