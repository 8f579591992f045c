package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

const (
	maxModelTries = 5
	// maxOverloadTries keeps the workspace through a provider's bad minute.
	maxOverloadTries = 7
	// maxRateLimitWait is the longest rate limit to wait out in the run. A longer one is returned as an error, so that
	// the caller can free its worker and retry later.
	maxRateLimitWait = time.Minute
	maxOverflows     = 2
)

// modelError marks an error as coming from the model, rather than from the log or the executor.
type modelError struct{ error }

func (e *modelError) Unwrap() error { return e.error }

// DoublingBackoff returns a Config.Backoff that starts at about first and doubles. It adds jitter so that tasks do not
// all retry at once.
func DoublingBackoff(first time.Duration) func(failures int, asked time.Duration) time.Duration {
	return func(failures int, asked time.Duration) time.Duration {
		wait := first << (failures - 1)
		return max(asked, wait) + rand.N(wait/4+1)
	}
}

func (r *run) nextRequest() model.Request {
	return model.Request{
		System:    r.system,
		Tools:     r.tools.offeredAfter(r.conv.messages),
		Messages:  r.conv.messages,
		LongCache: r.cache.needsLonger(time.Now()),
	}
}

// askWithinWindow gets the model's next reply and records it. If the request overflows the context, it compacts and
// tries again.
func (r *run) askWithinWindow(ctx context.Context) error {
	for overflows := 0; ; overflows++ {
		if err := r.compactIfNeeded(ctx); err != nil {
			return err
		}
		var id string
		var live *liveText
		started := time.Now()
		request := r.nextRequest()
		reply, err := r.complete(ctx, request, func() func(string) {
			id = uuid.NewString()
			live = r.liveReply(id)
			return live.write
		})
		if err == nil {
			err = r.checkWindow(ctx, request, reply.Usage.Prompt())
			if err != nil {
				r.record(r.usageOf(reply, time.Since(started)))
			}
		}
		if errors.Is(err, model.ErrContextFull) && overflows < maxOverflows && r.conv.replyEnd > 0 {
			// The real window is smaller than the configured one.
			size := r.contextTokens()
			r.model.Window = min(cmp.Or(r.model.Window, size), size)
			continue
		}
		if err != nil {
			return err
		}
		live.finish()
		r.recordReply(id, reply, time.Since(started))
		return nil
	}
}

// complete calls the model, and retries transient faults. newStream, if set, is called before each try and returns the
// function that receives that try's streamed text.
func (r *run) complete(ctx context.Context, request model.Request, newStream func() func(string)) (model.Reply, error) {
	for try := 1; ; try++ {
		var onText func(string)
		if newStream != nil {
			onText = newStream()
		}
		reply, err := r.send(ctx, request, onText)
		if err == nil || ctx.Err() != nil {
			return reply, err
		}
		tries := maxModelTries
		if errors.Is(err, model.ErrFailing) {
			tries = maxOverloadTries
		}
		f := fault.Of(err)
		again := try < tries && f.Kind != fault.Deterministic && f.RetryAfter <= maxRateLimitWait
		report := hook.Input{
			Event:        hook.ErrorOccurred,
			Error:        err.Error(),
			ErrorContext: "model_call",
			Recoverable:  again,
		}
		if _, err := r.fire(ctx, report); err != nil {
			return reply, err
		}
		if !again {
			return reply, &modelError{err}
		}
		wait := r.cfg.Backoff(try, f.RetryAfter)
		warning := fmt.Sprintf("Asking the model again in %s (try %d of %d): %v",
			wait.Round(time.Second), try+1, tries, err)
		r.record(event.SessionWarning{WarningType: "model_retry", Message: warning})
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return reply, ctx.Err()
		}
	}
}

func (r *run) recordReply(id string, reply model.Reply, took time.Duration) {
	if reply.ReasoningText != "" {
		r.record(event.Reasoning{ReasoningID: id, Content: r.cfg.Redact(reply.ReasoningText)})
	}
	message := event.AssistantMessage{
		MessageID:       id,
		Content:         r.cfg.Redact(reply.Text),
		Truncated:       reply.Truncated,
		ReasoningOpaque: reply.Reasoning,
	}
	for _, call := range reply.Calls {
		message.ToolRequests = append(message.ToolRequests,
			event.ToolRequest{ToolCallID: call.ID, Name: call.Name, Arguments: call.Arguments})
	}
	usage := r.usageOf(reply, took)
	r.record(message, usage)
	r.watchCache(usage)
}
