package agent

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

// askModel gets the next reply and records it. If the model stays unavailable or declines to answer, its fallback takes
// over for the rest of the run.
func (r *run) askModel(ctx context.Context) error {
	err := r.askWithinWindow(ctx)
	if r.model.Fallback == nil || !anotherModelMayAnswer(err) {
		return err
	}
	fallback := *r.model.Fallback
	fallback.Fallback = nil // Two models may be each other's fallback.
	if r.cfg.Meter != nil {
		refusal, meterErr := r.cfg.Meter.Refusal(ctx, fallback.Name)
		if meterErr != nil {
			return meterErr
		}
		if refusal != "" {
			r.warnOfFallback("The fallback %s cannot take over. %s", fallback.Name, refusal)
			return err
		}
	}
	r.warnOfFallback("Switching from %s to its fallback %s, because %v", r.model.Name, fallback.Name, err)
	r.model = fallback
	r.counts = promptCounts{}
	r.cache = cacheRecord{}
	fallbackErr := r.askWithinWindow(ctx)
	// A fallback that is broken must not end a task that could wait for its own model.
	_, fromModel := errors.AsType[*modelError](fallbackErr)
	if fromModel && fault.Of(err).Kind != fault.Deterministic {
		r.warnOfFallback("The fallback %s failed too: %v", fallback.Name, fallbackErr)
		return err
	}
	return fallbackErr
}

func anotherModelMayAnswer(err error) bool {
	_, fromModel := errors.AsType[*modelError](err)
	return fromModel && (fault.Of(err).Kind != fault.Deterministic || errors.Is(err, model.ErrRefused))
}

func (r *run) warnOfFallback(format string, args ...any) {
	r.record(event.SessionWarning{WarningType: "model_fallback", Message: fmt.Sprintf(format, args...)})
}
