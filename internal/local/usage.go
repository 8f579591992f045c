package local

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/agent/tool"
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
	// CodeChanges counts changes by the file tools, but not by the shell.
	CodeChanges struct {
		LinesAdded    int      `json:"linesAdded"`
		LinesRemoved  int      `json:"linesRemoved"`
		FilesModified []string `json:"filesModified"`
	} `json:"codeChanges"`

	spend task.Usage
	// edits holds the changes of the editing call in progress, by agent ID and call ID.
	edits map[[2]string][]tool.Change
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
	event.On(e, func(call event.ToolStart) {
		if tool.EditsFiles(call.ToolName) {
			// Calls that write run alone, so there is only one.
			u.edits = map[[2]string][]tool.Change{
				{e.AgentID, call.ToolCallID}: tool.Changes(call.ToolName, call.Arguments),
			}
		}
	})
	if len(u.edits) == 0 {
		return
	}
	event.On(e, func(result event.ToolComplete) {
		for _, change := range u.edits[[2]string{e.AgentID, result.ToolCallID}] {
			if result.Success {
				u.countChange(change)
			}
		}
		u.edits = nil
	})
}

// countChange leaves out the lines that an edit only repeats as context.
func (u *usage) countChange(change tool.Change) {
	surplus := map[string]int{}
	for line := range strings.Lines(change.Before) {
		surplus[line]--
	}
	for line := range strings.Lines(change.After) {
		surplus[line]++
	}
	changes := &u.CodeChanges
	for _, count := range surplus {
		changes.LinesAdded += max(0, count)
		changes.LinesRemoved += max(0, -count)
	}
	if !slices.Contains(changes.FilesModified, change.Path) {
		changes.FilesModified = append(changes.FilesModified, change.Path)
	}
}

func (u usage) forJSON() usage {
	u.CodeChanges.FilesModified = append([]string{}, u.CodeChanges.FilesModified...)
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
