package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/fault"
)

const (
	// resultGrace is how long the end of a turn waits for its calls' results, which travel apart from the request
	// that ends it.
	resultGrace = 200 * time.Millisecond
	// cancelGrace is how long an engine's request is held while the engine is told to stop for a message.
	cancelGrace = 10 * time.Second
)

var errNotPrompted = errors.New("the engine has no prompt to work on")

// turns divides an engine's work on a prompt into turns, at its calls of the model.
type turns struct {
	harness    *agent.Harness
	transcript *transcript
	// end ends the run.
	end context.CancelCauseFunc

	mu sync.Mutex
	// current is nil between prompts.
	current *prompting
}

// prompting is the state of one prompt.
type prompting struct {
	program *program
	done    chan struct{}
	// replied means that the model has answered in this turn.
	replied   bool
	lastReply string
	// interrupted means that the engine was told to stop, so that it reads a new message.
	interrupted bool
	// failure is why the latest call of the model failed.
	failure error
}

// prompt returns when the engine has answered, or has stopped for a message.
func (t *turns) prompt(ctx context.Context, program *program, blocks []contentBlock) error {
	// A message that came just now is read at the next turn.
	if err := t.harness.BeginTurn(ctx, false); err != nil {
		return err
	}
	p := &prompting{program: program, done: make(chan struct{})}
	t.mu.Lock()
	t.current = p
	t.mu.Unlock()
	reason, err := program.prompt(ctx, blocks)
	close(p.done)

	t.mu.Lock()
	defer t.mu.Unlock()
	t.current = nil
	if p.failure != nil {
		t.harness.DropReply()
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case p.interrupted:
		return nil
	// Some engines report a provider's refusal as if it were their answer.
	case p.failure != nil:
		return p.failure
	case err != nil:
		return err
	case reason != "end_turn":
		return fault.Permanent("Send a message to have it go on.", "the engine stopped early (%.40q)", reason)
	}
	t.harness.KeepOnly(p.lastReply)
	return t.endTurn(ctx, true)
}

// admit returns nil if the engine may call the model now.
func (t *turns) admit(ctx context.Context) error {
	t.mu.Lock()
	p := t.current
	err := t.advance(ctx, p)
	t.mu.Unlock()
	if errors.Is(err, agent.ErrNews) {
		select {
		case <-p.done:
		case <-time.After(cancelGrace):
		}
	} else if err != nil && p != nil {
		t.end(err)
	}
	return err
}

func (t *turns) advance(ctx context.Context, p *prompting) error {
	if p == nil {
		return errNotPrompted
	}
	if p.interrupted {
		return agent.ErrNews
	}
	if p.replied {
		p.replied = false
		if err := t.endTurn(ctx, false); err != nil {
			return err
		}
	}
	err := t.harness.BeginTurn(ctx, true)
	if errors.Is(err, agent.ErrNews) {
		p.interrupted = true
		p.program.cancel(ctx)
	}
	return err
}

// noteReply must be called before the engine gets the end of a reply, since its next request may follow at once.
func (t *turns) noteReply(text string) {
	t.change(func(p *prompting) {
		p.replied = true
		p.lastReply = text
		p.failure = nil
	})
}

// noteFailure ends the run at once if the same would happen to every call, as when the account has no credit.
func (t *turns) noteFailure(err error) {
	t.change(func(p *prompting) { p.failure = err })
	if cause := fault.Of(err); cause.Kind == fault.Deterministic && cause.Widespread {
		t.end(err)
	}
}

func (t *turns) change(edit func(*prompting)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current != nil {
		edit(t.current)
	}
}

func (t *turns) endTurn(ctx context.Context, finished bool) error {
	for began := time.Now(); t.harness.HasOpenCalls() && time.Since(began) < resultGrace; {
		time.Sleep(resultGrace / 100)
	}
	added, err := t.transcript.save(ctx, t.harness.LastResult())
	if err != nil {
		return fmt.Errorf("saving the engine's transcript: %w", err)
	}
	added.Finished = finished
	return t.harness.EndTurn(ctx, added)
}
