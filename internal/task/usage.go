package task

import (
	"fmt"

	"github.com/handoff/handoff/internal/event"
)

// Spend is the sum of some model calls. Its JSON tags are a storage format.
type Spend struct {
	Calls  int64 `json:"calls"`
	Tokens int64 `json:"tokens"`
	// Cost leaves out the Unpriced calls.
	Cost     Money `json:"cost"`
	Unpriced int64 `json:"unpriced"`
}

// Plus adds two sums.
func (s Spend) Plus(more Spend) Spend {
	return Spend{s.Calls + more.Calls, s.Tokens + more.Tokens, s.Cost + more.Cost, s.Unpriced + more.Unpriced}
}

// Unknown reports whether there were calls, and none of them had a price.
func (s Spend) Unknown() bool { return s.Calls > 0 && s.Unpriced == s.Calls }

// Partial reports whether Cost is only a lower bound.
func (s Spend) Partial() bool { return s.Unpriced > 0 && !s.Unknown() }

// CostText says as much of the cost as is known.
func (s Spend) CostText() string {
	switch {
	case s.Unknown():
		return "unknown"
	case s.Partial() && s.Cost < Cent:
		return "at least " + Money(0).Rounded()
	case s.Partial():
		return "at least " + s.Cost.Rounded()
	}
	return s.Cost.Rounded()
}

// Caveat says why the cost is not exact, or is empty.
func (s Spend) Caveat() string {
	if s.Unpriced == 0 {
		return ""
	}
	return fmt.Sprintf("%s of %s model calls had no known price.", Grouped(s.Unpriced), Grouped(s.Calls))
}

// Usage is what all of a task's model calls consumed, including sub-agents, compaction and rewound turns.
type Usage struct {
	Spend
	// Input leaves out the cached tokens.
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
	// Estimated counts the calls whose tokens are an estimate.
	Estimated int64 `json:"estimated,omitempty"`
	// Model is the one that the main agent last used.
	Model string `json:"model,omitempty"`
}

// With adds the calls that the events record.
func (u Usage) With(events ...event.Event) Usage {
	for _, e := range events {
		call, ok := event.As[event.Usage](e)
		if !ok {
			continue
		}
		u.Calls++
		u.Input += clampTokens(call.InputTokens)
		u.Output += clampTokens(call.OutputTokens)
		u.CacheRead += clampTokens(call.CacheReadTokens)
		u.CacheWrite += clampTokens(call.CacheWriteTokens)
		u.Tokens = u.Input + u.Output + u.CacheRead + u.CacheWrite
		if call.NanoUSD == nil {
			u.Unpriced++
		} else {
			u.Cost += Money(*call.NanoUSD)
		}
		if call.Estimated {
			u.Estimated++
		}
		if e.AgentID == "" {
			u.Model = call.Model
		}
	}
	return u
}

// TokenText lists the tokens by kind.
func (u Usage) TokenText() string {
	text := fmt.Sprintf("%s input, %s output, %s read from cache, %s written to cache",
		Grouped(u.Input), Grouped(u.Output), Grouped(u.CacheRead), Grouped(u.CacheWrite))
	if u.Estimated > 0 {
		text += fmt.Sprintf(" (estimated for %s of %s calls)", Grouped(u.Estimated), Grouped(u.Calls))
	}
	return text
}
