package local

import (
	"context"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

// ListPrices is an agent.Meter that charges the list prices of one server's models, and refuses no call.
type ListPrices struct{ Server model.Config }

// Cost implements agent.Meter.
func (p ListPrices) Cost(call event.Usage) *int64 {
	p.Server.Model = call.Model
	if cost, known := p.Server.ListPrice().Of(call); known {
		return new(int64(cost))
	}
	return nil
}

// Refusal implements agent.Meter.
func (ListPrices) Refusal(context.Context, string) (string, error) { return "", nil }
