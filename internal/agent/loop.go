package agent

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
)

const (
	emptyNudge     = "Your reply was empty. Carry on with the task, or give your final message if it is done."
	truncatedNudge = "Your reply was cut off by the output limit. Carry on in smaller steps, or give a shorter final message."
)

// run is one agent at work on one conversation.
type run struct {
	cfg  *Config
	team *team
	// id is empty for the main agent.
	id          string
	role        role
	model       Model
	modelNotice string
	system      string
	tools       toolset
	servers     serverTools
	limits      limits
	begun       bool
	// notices wait for the next model call: told any sooner, they would cause one.
	notices []string

	// mu guards conv while calls run side by side.
	mu   sync.Mutex
	conv conversation
}

func (t *team) newRun(id string, role role, inherited Model) (*run, error) {
	r := &run{cfg: t.cfg, team: t, id: id, role: role, limits: newLimits(t)}
	r.servers = serverTools{cfg: t.cfg, role: role, tools: &r.tools, conv: &r.conv, record: r.record}
	r.model, r.modelNotice = pickModel(t.cfg.Models, role, inherited)
	if past := t.history.conversations[id]; past != nil {
		// A compaction must be able to free it.
		r.conv = *past
		*past = conversation{}
	}
	if r.conv.replyEnd > 0 {
		r.notices = []string{t.cfg.ResumeNotice}
	}
	var err error
	r.tools, err = r.chooseTools()
	r.system = r.systemPrompt()
	if id == "" && t.cfg.System != nil {
		r.system = t.cfg.System(r.system)
	}
	return r, err
}

func (r *run) isMain() bool { return r.id == "" }

func (r *run) loop(ctx context.Context) (Outcome, error) {
	if r.conv.stage == replied {
		if err := r.begin(ctx, ""); err != nil {
			return Outcome{}, err
		}
		r.interruptLostCalls()
		if err := r.act(ctx); err != nil {
			return Outcome{}, err
		}
	}
	for {
		if err := ctx.Err(); err != nil {
			return Outcome{}, err
		}
		// Messages stay in the inbox when there is no turn left to act on them.
		if _, answered := r.conv.answer(); r.isMain() && (answered || r.limits.reached() == "") {
			if err := r.readInbox(ctx); err != nil {
				return Outcome{}, err
			}
		}
		if answer, ok := r.conv.answer(); ok {
			return r.outcomeOf(answer), nil
		}
		if limit := r.limits.reached(); limit != "" {
			return Outcome{Limit: limit}, nil
		}
		if err := r.askMeter(ctx); err != nil {
			return Outcome{}, err
		}
		if err := r.takeTurn(ctx); err != nil {
			return Outcome{}, err
		}
	}
}

func (r *run) takeTurn(ctx context.Context) error {
	if err := r.begin(ctx, ""); err != nil {
		return err
	}
	for _, text := range append(r.notices, r.nudge(), r.limits.warning()) {
		r.tell(event.CauseNotice, text)
	}
	r.notices = nil
	// A turn that got no reply is taken up again. Finishing it would make an outage look like progress.
	if r.conv.stage != awaitingReply {
		r.record(event.TurnStart{TurnID: strconv.Itoa(r.nextTurn())})
	}
	if err := r.ask(ctx); err != nil {
		return err
	}
	return r.act(ctx)
}

// act carries out the latest reply and finishes its turn.
func (r *run) act(ctx context.Context) error {
	// This also waits for the previous turn's checkpoint, which no tool may overlap.
	if err := r.cfg.Log.Flush(ctx); err != nil {
		return fmt.Errorf("storing the model's reply: %w", err)
	}
	if err := r.runCalls(ctx); err != nil {
		return err
	}
	r.limits.countTurn(r.conv.lastTurn(), r.conv.truncated)
	if err := r.judgeStop(ctx); err != nil {
		return err
	}
	// A command left running can write at any time. The run's last checkpoint catches up with it.
	if _, answered := r.conv.answer(); (answered || r.limits.reached() != "") && r.team.ranCommand.Load() {
		r.team.dirty.Store(true)
	}
	r.checkpoint(event.TurnEnd{TurnID: strconv.Itoa(r.conv.turn)})
	return nil
}

// record is the only way that the loop changes the conversation, so a replay cannot differ from it.
func (r *run) record(payloads ...event.Payload) {
	events := make([]event.Event, len(payloads))
	for i, payload := range payloads {
		events[i] = eventOf(r.id, payload)
	}
	r.recordEvents(events...)
}

// recordEvents logs events, and applies this agent's own to its conversation.
func (r *run) recordEvents(events ...event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range events {
		if e.AgentID == r.id {
			r.conv.apply(e)
		}
	}
	r.team.history.refusals.follow(events...)
	r.cfg.Log.Record(events...)
}

// stream shows an ephemeral event of this agent's to whoever is watching.
func (r *run) stream(payload event.Payload) {
	e := event.NewEphemeral(payload)
	e.AgentID = r.id
	r.cfg.Log.Stream(e)
}

func eventOf(agentID string, payload event.Payload) event.Event {
	e := event.New(payload)
	e.AgentID = agentID
	return e
}

func (r *run) checkpoint(end event.Payload) {
	e := eventOf(r.id, end)
	r.conv.apply(e)
	r.team.main.mu.Lock() // It also keeps two sub-agents' checkpoints in the order in which they took the flag.
	defer r.team.main.mu.Unlock()
	r.cfg.Log.Checkpoint(r.team.main.conv.turn, r.team.dirty.Swap(false), e)
}

func (r *run) tell(cause, text string) {
	if text != "" {
		r.record(event.UserMessage{Content: text, Source: event.SourceHandoff, Cause: cause})
	}
}

func (r *run) readInbox(ctx context.Context) error {
	messages, err := r.cfg.Log.Inbox(ctx)
	if err != nil {
		return fmt.Errorf("reading the inbox: %w", err)
	}
	r.conv.apply(messages...)
	if len(r.conv.messages) == 0 {
		return fault.Permanent("", "the agent was given no task")
	}
	r.team.history.refusals.follow(messages...)
	for _, e := range messages {
		r.limits.forgetRepeats()
		if message, _ := event.As[event.UserMessage](e); message.Source == "" {
			if err := r.receive(ctx, message.Content); err != nil {
				return err
			}
		}
	}
	return nil
}

// receive shows a person's message to the hooks, and expands a leading /skill.
func (r *run) receive(ctx context.Context, prompt string) error {
	if err := r.begin(ctx, prompt); err != nil {
		return err
	}
	submitted, err := r.fire(ctx, hook.Input{Event: hook.UserPromptSubmitted, Prompt: prompt})
	if err != nil {
		return err
	}
	r.notices = append(r.notices, submitted.Context, r.skillNamedBy(prompt))
	transformed, err := r.fire(ctx, hook.Input{Event: hook.UserPromptTransformed, Prompt: prompt})
	if transformed.Prompt != nil && strings.TrimSpace(*transformed.Prompt) != "" {
		r.record(event.MessageTransformed{Content: prompt, TransformedContent: *transformed.Prompt})
	}
	return err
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
