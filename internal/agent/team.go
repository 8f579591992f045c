package agent

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/repoconfig"
)

// endTimeout limits the final hooks and the final flush of the log, which run even after the run is cancelled.
const endTimeout = 10 * time.Second

// team is the state that the main agent and its sub-agents share during one Run.
type team struct {
	cfg     *Config
	history *History
	main    *run
	started time.Time
	tokens  atomic.Int64
	// dirty means that the files may differ from the last checkpoint.
	dirty      atomic.Bool
	ranCommand atomic.Bool
	// ranCall means that this run has begun a call, so an open turn is not just what an earlier run left behind.
	ranCall atomic.Bool
	// asking is held while a question is put to a person, so that there is only one question at a time.
	asking sync.Mutex
}

func newTeam(cfg Config, history *History) *team {
	if cfg.Repo == nil {
		cfg.Repo = &repoconfig.Config{}
	}
	if cfg.Redact == nil {
		cfg.Redact = func(text string) string { return text }
	}
	if cfg.Backoff == nil {
		cfg.Backoff = DoublingBackoff(time.Second)
	}
	return &team{cfg: &cfg, history: history, started: time.Now()}
}

func (t *team) newMain() (*run, error) {
	role := role{
		scope:  func(id ToolID) bool { return t.cfg.OfferMain == nil || t.cfg.OfferMain(id) },
		mayUse: func(string) bool { return true },
	}
	if t.cfg.Profile != nil {
		role = customRole(*t.cfg.Profile)
	}
	var err error
	t.main, err = t.newRun("", role, t.cfg.Models[0])
	t.main.notices = append(t.main.notices, t.history.rewindNotices...)
	if err == nil {
		t.chargeLostCalls()
	}
	return t.main, err
}

// begin starts the agent's MCP servers and fires the sessionStart hooks, once. It is called only when the agent has
// work to do, so a run with nothing to do has no effects.
func (r *run) begin(ctx context.Context, prompt string) error {
	if r.begun {
		return nil
	}
	r.begun = true
	if r.modelNotice != "" {
		r.record(event.SessionWarning{WarningType: "model", Message: r.modelNotice})
	}
	if err := r.servers.start(ctx, r.isMain()); err != nil || !r.isMain() {
		return err
	}
	if r.cfg.Profile != nil {
		r.record(Selection(*r.cfg.Profile))
	}
	source := "new"
	if r.conv.turn > 0 {
		source = "resume"
	}
	out, err := r.fire(ctx, hook.Input{Event: hook.SessionStart, Source: source, Prompt: prompt})
	r.notices = append(r.notices, out.Context)
	return err
}

// Selection returns the event which records that the main agent uses a profile.
func Selection(profile repoconfig.Profile) event.SubagentSelected {
	selected := event.SubagentSelected{AgentName: profile.ID, AgentDisplayName: profile.Name}
	if !profile.Tools.All() {
		selected.Tools = append([]string{}, profile.Tools.Names()...)
	}
	return selected
}

// end finishes the main agent's run, whether it succeeded or not: it pauses an open turn, fires the final
// hooks and flushes the log.
func (r *run) end(ctx context.Context, outcome Outcome, failure error) (Outcome, error) {
	if waiting, ok := errors.AsType[*unanswered](failure); ok {
		r.checkpoint(event.TurnPaused{TurnID: strconv.Itoa(r.conv.turn)})
		r.deselect()
		return Outcome{Waiting: &waiting.Question}, r.cfg.Log.Flush(ctx)
	}
	if halt, ok := errors.AsType[*halted](failure); ok {
		if r.team.ranCommand.Load() { // A background command can write at any time.
			r.team.dirty.Store(true)
		}
		r.checkpoint(event.TurnPaused{TurnID: strconv.Itoa(r.conv.turn)})
		outcome = Outcome{Limit: halt.Error()}
		failure = nil
	}
	reason := "complete"
	switch {
	case ctx.Err() != nil && failure != nil:
		reason = "abort"
		failure = ctx.Err()
		r.pauseCancelledTurn()
	case failure != nil:
		reason = "error"
	case outcome.Limit != "":
		reason = "timeout"
	}
	if failure != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), endTimeout)
		defer cancel()
	}
	if r.begun {
		// These hooks only observe, so their errors do not change the outcome.
		_, fromModel := errors.AsType[*modelError](failure)
		if reason == "error" && !fromModel {
			_, _ = r.fire(ctx, hook.Input{Event: hook.ErrorOccurred, Error: failure.Error(), ErrorContext: "system"})
		}
		_, _ = r.fire(ctx, hook.Input{Event: hook.SessionEnd, Reason: reason})
		r.deselect()
	}
	outcome.Refused = r.team.history.refusals.reason()
	flushErr := r.cfg.Log.Flush(ctx) // The log is saved even after a failure.
	if failure != nil {
		return outcome, failure
	}
	return outcome, flushErr
}

func (r *run) deselect() {
	if r.cfg.Profile != nil {
		r.record(event.SubagentDeselected{})
	}
}

// fire runs an event's hooks. Hooks may write files, so it first waits for any checkpoint that is being taken.
func (r *run) fire(ctx context.Context, in hook.Input) (hook.Output, error) {
	if r.cfg.Hooks == nil {
		return hook.Output{}, nil
	}
	if err := r.cfg.Log.Flush(ctx); err != nil {
		return hook.Output{}, err
	}
	in.Actor = r.role.name
	in.ActorID = r.id
	out, err := r.cfg.Hooks.Fire(ctx, in, func(p event.Payload) { r.record(p) })
	if out.Ran {
		r.team.dirty.Store(true)
	}
	return out, err
}
