package agent

import (
	"context"

	"github.com/handoff/handoff/internal/event"
)

// Meter prices every agent's model calls, and may refuse the next. It is safe for concurrent use.
type Meter interface {
	// Cost is in billionths of a dollar, or nil if it is unknown.
	Cost(call event.Usage) *int64
	// Refusal is a sentence if the model must not be called. It becomes Outcome.Limit.
	Refusal(ctx context.Context, model string) (string, error)
}

// askMeter halts the whole team rather than fail one sub-agent, so that the next run goes on from inside its work.
func (r *run) askMeter(ctx context.Context) error {
	if r.cfg.Meter == nil {
		return nil
	}
	refusal, err := r.cfg.Meter.Refusal(ctx, r.model.Name)
	if err == nil && refusal != "" {
		return &halted{refusal}
	}
	return err
}
