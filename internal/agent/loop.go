package agent

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
)

const (
	emptyNudge     = "Your reply was empty. Carry on with the task, or give your final message if it is done."
	truncatedNudge = "Your reply was cut off by the output limit. Carry on in smaller steps, " +
		"or give a shorter final message."
)

// run is one agent, the main agent or a sub-agent, working on its conversation.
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
	images      imageState
	counts      promptCounts
	cache       cacheRecord
	begun       bool
	// notices are held until the next model call. Adding them to the conversation sooner would itself cause
	// a model call.
	notices []string

	// mu guards conv while calls run in parallel.
	mu   sync.Mutex
	conv conversation
	// rewrittenAnswer, if set, is a subagentStop hook's replacement for the sub-agent's answer.
	rewrittenAnswer *string
}

func (t *team) newRun(id string, role role, inherited Model) (*run, error) {
	r := &run{cfg: t.cfg, team: t, id: id, role: role, limits: newLimits(t)}
	r.servers = serverTools{cfg: t.cfg, role: role, tools: &r.tools, conv: &r.conv, record: r.record}
	r.model, r.modelNotice = pickModel(t.cfg.Models, role, inherited)
	if past := t.history.conversations[id]; past != nil {
		// Move the conversation out of the history, so that a compaction really frees the old messages.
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

// loop takes turns until the model answers or a limit is reached. It first finishes any turn that an
// earlier run left open.
func (r *run) loop(ctx context.Context) (Outcome, error) {
	if err := r.addNeededTools(ctx); err != nil {
		return Outcome{}, err
	}
	if r.conv.stage == replied {
		if err := r.begin(ctx, ""); err != nil {
			return Outcome{}, err
		}
		r.interruptLostCalls()
		if _, err := r.skipForMessage(ctx, r.openCalls()); err != nil {
			return Outcome{}, err
		}
		if err := r.finishTurn(ctx); err != nil {
			return Outcome{}, err
		}
	}
	for {
		if err := ctx.Err(); err != nil {
			return Outcome{}, err
		}
		// If a limit has been reached, leave new messages in the inbox for the next run.
		_, answered := r.conv.answer()
		if r.isMain() && (answered || r.limits.reached() == "") {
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
		if err := r.checkMeter(ctx); err != nil {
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
	if err := r.describeSurroundings(ctx); err != nil {
		return err
	}
	r.servers.followChanges(ctx)
	for _, text := range append(slices.Concat(r.servers.newInstructions(), r.notices), r.nudge(), r.limits.warning()) {
		// An outage resumes a run many times without a reply, and the model needs each notice only once.
		if !slices.Contains(r.conv.notices, text) {
			r.tell(event.CauseNotice, text)
		}
	}
	r.notices = nil
	// A turn that never got a reply is continued under the same number. Ending it would make an outage look
	// like progress.
	if r.conv.stage != awaitingReply {
		r.record(event.TurnStart{TurnID: strconv.Itoa(r.nextTurn())})
	}
	if err := r.askModel(ctx); err != nil {
		return err
	}
	return r.finishTurn(ctx)
}

// finishTurn runs the latest reply's calls and the stop hooks, and ends the turn with a checkpoint.
func (r *run) finishTurn(ctx context.Context) error {
	// Flush also waits for the previous turn's checkpoint. No tool may run while that is being taken.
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
	// A background command can write at any time, so the run's last checkpoint must look at the files again.
	_, answered := r.conv.answer()
	isLastTurn := answered || r.limits.reached() != ""
	if isLastTurn && r.team.ranCommand.Load() {
		r.team.dirty.Store(true)
	}
	r.checkpoint(event.TurnEnd{TurnID: strconv.Itoa(r.conv.turn)})
	return nil
}

// record logs events and applies them to the conversation. The loop changes the conversation only through events, so a
// replay always rebuilds the same conversation.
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

// checkpoint records the event that ends or pauses a turn, together with a snapshot of the files.
func (r *run) checkpoint(end event.Payload) {
	e := eventOf(r.id, end)
	r.conv.apply(e)
	// The lock also queues parallel sub-agents' checkpoints in the order in which they cleared the dirty flag.
	r.team.main.mu.Lock()
	defer r.team.main.mu.Unlock()
	r.cfg.Log.Checkpoint(r.team.main.conv.turn, r.team.dirty.Swap(false), e)
}

// tell adds a message from Handoff to the conversation, unless the text is empty.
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
	if len(messages) == 0 {
		return nil
	}
	return r.addNeededTools(ctx)
}

// receive fires the prompt hooks for a person's message, and loads the skill that a leading /name asks for.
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

// nudge returns what to tell the model after an empty or truncated reply, or "".
func (r *run) nudge() string {
	switch {
	case !r.conv.endsInReply():
		return ""
	case r.conv.truncated:
		return truncatedNudge
	}
	return emptyNudge
}
