package agent

import (
	"context"

	"github.com/handoff/handoff/internal/event"
)

// Meter prices every agent's model calls, and may refuse the next. It is safe for concurrent use.
type Meter interface {
	// Cost is in billionths of a dollar, or nil if it is unknown.
	Cost(call event.Usage) *int64
	// Refusal returns a sentence saying why the model must not be called, or "". The sentence becomes Outcome.Limit.
	Refusal(ctx context.Context, model string) (string, error)
}

// checkMeter halts the whole run if the meter refuses the next model call. A sub-agent is halted rather than failed, so
// that the next run can resume it.
func (r *run) checkMeter(ctx context.Context) error {
	if r.cfg.Meter == nil {
		return nil
	}
	refusal, err := r.cfg.Meter.Refusal(ctx, r.model.Name)
	if err != nil {
		return err
	}
	if refusal != "" {
		return &halted{refusal}
	}
	return nil
}
