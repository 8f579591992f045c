package task

import (
	"fmt"
	"math"
	"strconv"

	"github.com/handoff/handoff/internal/event"
)

// Money is in billionths of a US dollar, so that a single token has a whole price and sums are exact.
type Money int64

// The familiar units.
const (
	Dollar Money = 1e9
	Cent         = Dollar / 100
)

// Dollars converts an amount that a person gave.
func Dollars(amount float64) Money { return Money(math.Round(amount * float64(Dollar))) }

// InDollars is the amount for the API.
func (m Money) InDollars() float64 { return float64(m) / float64(Dollar) }

// Exact is the number of dollars with every digit that it has.
func (m Money) Exact() string { return strconv.FormatFloat(m.InDollars(), 'f', -1, 64) }

// String formats an amount that a person chose, such as a budget. It is Rounded, unless that would hide a part of a
// cent that they gave.
func (m Money) String() string {
	if m%Cent != 0 {
		return "$" + m.Exact()
	}
	return m.Rounded()
}

// Rounded is the one format of costs: dollars and cents. Only exactly zero is shown as "$0.00".
func (m Money) Rounded() string {
	if m > 0 && m < Cent {
		return "<$0.01"
	}
	cents := int64((m + Cent/2) / Cent)
	return fmt.Sprintf("$%s.%02d", Grouped(cents/100), cents%100)
}

// Price is what a million tokens of each kind cost. Its JSON tags are a storage format.
type Price struct {
	Input      Money `json:"input"`
	Output     Money `json:"output"`
	CacheRead  Money `json:"cache_read"`
	CacheWrite Money `json:"cache_write"`
	// Long, if set, applies to the whole of a call whose prompt has more than LongAbove tokens. Only a published price
	// has it.
	Long      *Price `json:"-"`
	LongAbove int64  `json:"-"`
}

// Of returns what a call cost. That is unknown without a price, and when a paid model reported no tokens.
func (p *Price) Of(call event.Usage) (cost Money, known bool) {
	if p == nil || call.Total() <= 0 && *p != (Price{}) {
		return 0, false
	}
	if p.Long != nil && call.Total()-call.OutputTokens > p.LongAbove {
		return p.Long.Of(call)
	}
	longWrite := min(clampTokens(call.LongCacheWriteTokens), call.CacheWriteTokens)
	call.CacheWriteTokens -= longWrite
	call.InputTokens += 2 * longWrite
	return p.Input.perMillion(call.InputTokens) + p.Output.perMillion(call.OutputTokens) +
		p.CacheRead.perMillion(call.CacheReadTokens) + p.CacheWrite.perMillion(call.CacheWriteTokens), true
}

// perMillion multiplies in two parts, because the whole product can overflow.
func (m Money) perMillion(tokens int64) Money {
	const million = 1_000_000
	n := Money(clampTokens(tokens))
	return m/million*n + (m%million*n+million/2)/million
}

// clampTokens keeps a provider's wrong count from refunding money or overflowing a sum.
func clampTokens(tokens int64) int64 { return min(max(tokens, 0), 1e9) }
