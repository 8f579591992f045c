package local

import (
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/task"
)

// usage holds the totals of one run. Its JSON names match those in Copilot CLI's result.
type usage struct {
	Requests           int   `json:"requests"`
	InputTokens        int64 `json:"inputTokens"`
	OutputTokens       int64 `json:"outputTokens"`
	CacheReadTokens    int64 `json:"cacheReadTokens"`
	CacheWriteTokens   int64 `json:"cacheWriteTokens"`
	TotalAPIDurationMs int64 `json:"totalApiDurationMs"`
	SessionDurationMs  int64 `json:"sessionDurationMs"`
	// CostUSD is at list prices. It is nil unless every call had one.
	CostUSD *float64 `json:"costUsd"`
	// CodeChanges is nil if the run's changes could not be recorded.
	CodeChanges *codeChanges `json:"codeChanges"`

	spend task.Usage
}

// codeChanges compares the files that the agent changed, by any means, with how they were before.
type codeChanges struct {
	LinesAdded    int      `json:"linesAdded"`
	LinesRemoved  int      `json:"linesRemoved"`
	FilesModified []string `json:"filesModified"`
}

func (u *usage) count(e event.Event) {
	u.spend = u.spend.With(e)
	event.On(e, func(call event.Usage) {
		u.Requests++
		u.InputTokens += call.InputTokens
		u.OutputTokens += call.OutputTokens
		u.CacheReadTokens += call.CacheReadTokens
		u.CacheWriteTokens += call.CacheWriteTokens
		u.TotalAPIDurationMs += call.Duration
	})
}

func (u usage) forJSON() usage {
	if u.spend.Unpriced == 0 {
		u.CostUSD = new(u.spend.Cost.InDollars())
	}
	return u
}

func (u usage) String() string {
	text := fmt.Sprintf("Model calls: %d, with %d tokens in (%d of them cached) and %d out, in %s",
		u.Requests, u.InputTokens+u.CacheReadTokens+u.CacheWriteTokens, u.CacheReadTokens, u.OutputTokens,
		(time.Duration(u.SessionDurationMs) * time.Millisecond).Round(100*time.Millisecond))
	if u.spend.Cost > 0 {
		text += ", for " + u.spend.CostText()
	}
	return text
}
