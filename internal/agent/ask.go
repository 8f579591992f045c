package agent

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

const (
	maxModelTries = 5
	// maxRateLimitWait is the longest wait worth holding a worker for. The caller schedules longer ones.
	maxRateLimitWait = time.Minute
)

// defaultBackoff doubles from about a second. Its jitter keeps tasks from retrying in step.
func defaultBackoff(failures int, asked time.Duration) time.Duration {
	wait := time.Second << (failures - 1)
	return max(asked, wait) + rand.N(wait/4)
}

// ask gets the model's next reply and records it, retrying faults that may soon pass.
func (r *run) ask(ctx context.Context) error {
	backoff := r.Backoff
	if backoff == nil {
		backoff = defaultBackoff
	}
	for try := 1; ; try++ {
		err := r.askOnce(ctx)
		if err == nil {
			return nil
		}
		f := fault.Of(err)
		if ctx.Err() != nil || try == maxModelTries || f.Kind == fault.Deterministic || f.RetryAfter > maxRateLimitWait {
			return err
		}
		wait := backoff(try, f.RetryAfter)
		r.record(event.SessionWarning{
			WarningType: "model_retry",
			Message:     fmt.Sprintf("Asking the model again in %s (try %d of %d): %v", wait.Round(time.Second), try+1, maxModelTries, err),
		})
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *run) askOnce(ctx context.Context) error {
	id, started := uuid.NewString(), time.Now()
	request := model.Request{System: r.system, Tools: r.gate.offered, Messages: r.conv.messages}
	reply, err := r.Model.Complete(ctx, request, func(text string) {
		r.Log.Stream(event.NewEphemeral(event.MessageDelta{MessageID: id, DeltaContent: text}))
	})
	if err != nil {
		return err
	}
	message := event.AssistantMessage{MessageID: id, Content: reply.Text, Truncated: reply.Truncated}
	for _, call := range reply.Calls {
		message.ToolRequests = append(message.ToolRequests, event.ToolRequest{ToolCallID: call.ID, Name: call.Name, Arguments: call.Arguments})
	}
	r.record(message, event.Usage{
		Model:            r.ModelName,
		InputTokens:      reply.Usage.Input,
		OutputTokens:     reply.Usage.Output,
		CacheReadTokens:  reply.Usage.CacheRead,
		CacheWriteTokens: reply.Usage.CacheWrite,
		Duration:         time.Since(started).Milliseconds(),
	})
	return nil
}
