package eval

import (
	"fmt"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

// assumedCall and assumedCalls stand for an attempt by a contestant that has made none in the repository.
var assumedCall = event.Usage{InputTokens: 500, CacheWriteTokens: 1500, CacheReadTokens: 30_000, OutputTokens: 500}

const assumedCalls = 25

// Estimate is what a run's attempts are expected to cost.
type Estimate struct {
	Attempts int
	Cost     task.Money
	Budget   task.Money
	// Assumed and Unpriced count the contestants that have no earlier attempts, and those that have no price.
	Assumed, Unpriced int
}

// Estimate goes by what the same contestants cost in earlier runs. priceOf returns nil for a model without a price.
func (r Run) Estimate(earlier []Run, priceOf func(model string) *task.Price) Estimate {
	cases := len(r.Cases())
	e := Estimate{Attempts: cases * len(r.Contestants), Budget: r.Budget}
	for _, contestant := range r.Contestants {
		each, isMeasured := costOfAttempt(contestant, earlier)
		call, isPriced := priceOf(contestant.Model).Of(assumedCall)
		if !isPriced {
			e.Unpriced++
			continue
		}
		if !isMeasured {
			e.Assumed++
			each = assumedCalls * call
		}
		e.Cost += each * task.Money(cases)
	}
	return e
}

func costOfAttempt(contestant Contestant, runs []Run) (mean task.Money, isMeasured bool) {
	var total, attempts task.Money
	for _, run := range runs {
		for _, s := range run.Scores() {
			if s.Contestant == contestant && s.judged.Unpriced == 0 {
				total += s.judged.Cost
				attempts += task.Money(s.Attempted)
			}
		}
	}
	return total / max(attempts, 1), attempts > 0
}

func (e Estimate) String() string {
	about := "about"
	if e.Unpriced > 0 {
		about = "more than"
	}
	text := fmt.Sprintf("%s will cost %s %s. The run stops once it has spent %s.",
		task.Count(e.Attempts, "attempt"), about, e.Cost.Rounded(), e.Budget)
	if e.Assumed > 0 {
		text += fmt.Sprintf(" Where there is no earlier run to go by, this assumes %d model calls for each attempt.",
			assumedCalls)
	}
	if e.Unpriced > 0 {
		text += " A model that has no price counts towards neither amount."
	}
	return text
}
