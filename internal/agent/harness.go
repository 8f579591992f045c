package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

// Runner continues a conversation to its outcome. Resume is the built-in one, and package engine makes others.
type Runner func(context.Context, Config, *History) (Outcome, error)

// ErrNews means that an engine must read new messages before it asks the model again.
var ErrNews = errors.New("there are new messages")

const (
	engineBasePrompt = "Handoff has given you a task in a repository, to carry out on your own. Where it is unclear, " +
		"take the most reasonable reading and say which. Never weaken a test or a check to make it pass. " +
		"In your final message, say what you changed and why, and how you checked it. " +
		`If you could not do the task, start with "Blocked:" and the reason.`
	stillRunning = "It was still running when the model was next asked."
)

// Harness is what Handoff does around an engine, which is another program with a loop and tools of its own: it keeps
// the log, the turns, the limits and the inbox, as it does for the built-in agent. It is safe for concurrent use.
type Harness struct {
	mu  sync.Mutex
	run *run
	// inTurn means that this run has begun a turn and not ended it.
	inTurn bool
	reply  pendingReply
	// lastResult is the ID of the call that finished last in this turn.
	lastResult string
}

// Host runs an engine in a harness. drive works until Answered is true. It is not called if the
// repository has a guard that an engine cannot be made to obey.
func Host(ctx context.Context, cfg Config, history *History, drive func(*Harness) error) (Outcome, error) {
	if err := cfg.refuseEngine(); err != nil {
		return Outcome{}, err
	}
	cfg.BasePrompt = cmp.Or(cfg.BasePrompt, engineBasePrompt)
	cfg.Repo = withoutScopes(cfg.Repo)
	cfg.Ask = nil
	cfg.forEngine = true
	// An engine reads its list of tools once, so it gets even those that may be needed only later.
	cfg.HostTools = slices.Clone(cfg.HostTools)
	for i := range cfg.HostTools {
		cfg.HostTools[i].Needed = nil
	}
	main, err := newTeam(cfg, history).newMain()
	if err != nil {
		return Outcome{}, err
	}
	main.tools.limit = 0
	h := &Harness{run: main}
	pausedTurn := main.conv.engine.pausedTurn()
	// What the turn did after its last checkpoint was undone, or else the engine never saw it.
	if main.conv.stage == replied || len(main.conv.engine.openCalls) > 0 {
		h.closeCalls(event.ToolComplete{Error: &event.ToolError{Message: resultAborted, Code: codeInterrupted}})
		main.checkpoint(event.TurnEnd{TurnID: strconv.Itoa(main.conv.turn)})
	}
	main.tell(event.CauseNotice, pausedTurn)
	main.notices = append(main.notices, main.conv.engine.unwrittenTurns())
	err = drive(h)

	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil {
		answer, _ := main.conv.answer()
		return main.end(ctx, main.outcomeOf(answer), nil)
	}
	h.recordReply()
	if h.inTurn && main.conv.stage == replied && !cfg.Planning {
		main.team.dirty.Store(true)
		main.checkpoint(event.TurnPaused{TurnID: strconv.Itoa(main.conv.turn)})
	}
	return main.end(ctx, Outcome{}, err)
}

// Model is the one model that the engine may use.
func (h *Harness) Model() Model { return h.run.model }

// Instructions is the system prompt, to be added to the engine's own.
func (h *Harness) Instructions() string { return h.run.system }

// Transcript returns the engine's session and the parts of its files, as of the newest checkpoint.
func (h *Harness) Transcript() event.Transcript {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.run.conv.engine.transcript
}

// Answered reads the inbox, and reports whether the engine's final answer is still the last word.
func (h *Harness) Answered(ctx context.Context) (bool, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.run.readInbox(ctx); err != nil {
		return false, err
	}
	_, answered := h.run.conv.answer()
	return answered && h.run.conv.engine.transcript.Finished, nil
}

// Unread returns the messages that the engine's transcript lacks, with their images. For a new session that is the
// whole conversation, its replies included.
func (h *Harness) Unread(ctx context.Context, isNewSession bool) ([]model.Message, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.run
	for _, text := range slices.Concat(r.servers.newInstructions(), r.notices) {
		if !slices.Contains(r.conv.notices, text) {
			r.tell(event.CauseNotice, text)
		}
	}
	r.notices = nil
	unread := r.conv.messages
	if !isNewSession {
		unread = unread[r.conv.engine.known:]
	}
	if err := r.images.load(ctx, r.cfg, unread); err != nil {
		return nil, err
	}
	shown := maxImagesSent
	if r.model.Blind {
		shown = 0
	}
	count := countImages(unread...)
	if r.model.Blind && count > 0 {
		r.limitImages(0)
	}
	return r.images.withImages(unread, max(0, count-shown)), nil
}

// BeginTurn must succeed before each call of the model. With mayInterrupt, it returns ErrNews if a message
// waits. Any other error ends the run.
func (h *Harness) BeginTurn(ctx context.Context, mayInterrupt bool) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.run
	if limit := r.limits.reached(); limit != "" {
		return &halted{limit}
	}
	if err := r.checkMeter(ctx); err != nil || h.inTurn {
		return err
	}
	if mayInterrupt && r.cfg.HasMessage != nil {
		waits, err := r.cfg.HasMessage(ctx)
		if err != nil {
			return err
		}
		if waits || len(r.notices) > 0 {
			return ErrNews
		}
	}
	h.inTurn = true
	if r.conv.stage != awaitingReply {
		r.record(event.TurnStart{TurnID: strconv.Itoa(r.nextTurn())})
	}
	return nil
}

// EndTurn takes a checkpoint of the files, and stores what the turn added to the transcript with it.
func (h *Harness) EndTurn(ctx context.Context, added event.Transcript) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.run
	if added.Finished {
		h.reply.text = cmp.Or(h.reply.text, "Done.")
	}
	h.recordReply()
	h.closeCalls(event.ToolComplete{Success: true, Result: &event.ToolResult{Content: stillRunning}})
	h.inTurn = false
	h.lastResult = ""
	r.limits.turns++
	if warning := r.limits.warning(); warning != "" && !added.Finished {
		r.notices = append(r.notices, warning)
	}
	r.team.dirty.Store(true) // Only the engine knows what its tools have done.
	r.checkpoint(event.TurnEnd{TurnID: strconv.Itoa(r.conv.turn), Transcript: &added})
	if added.Finished {
		return r.judgeStop(ctx)
	}
	return nil
}

// Flush waits until the log and the previous turn's checkpoint are stored. No reply may reach the engine before that.
func (h *Harness) Flush(ctx context.Context) error { return h.run.cfg.Log.Flush(ctx) }

// Charge records what a call of the model used.
func (h *Harness) Charge(used model.Usage, took time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.run.record(h.run.usageOf(model.Reply{Usage: used}, took))
}

// ChargeFailure records what a call of the model used before it failed.
func (h *Harness) ChargeFailure(reply model.Reply, requestBytes int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// The previous call is the better measure, because a request's images are far larger than their tokens.
	h.run.chargeFailedCall(reply, cmp.Or(h.run.conv.lastCall.Total(), int64(requestBytes/bytesPerToken)))
}

func (h *Harness) closeCalls(result event.ToolComplete) {
	for _, id := range slices.Clone(h.run.conv.engine.openCalls) {
		result.ToolCallID = id
		h.run.record(result)
	}
}
