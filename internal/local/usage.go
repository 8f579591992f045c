package local

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/event"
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
	// CodeChanges counts changes by the create and edit tools, but not by the shell.
	CodeChanges struct {
		LinesAdded    int      `json:"linesAdded"`
		LinesRemoved  int      `json:"linesRemoved"`
		FilesModified []string `json:"filesModified"`
	} `json:"codeChanges"`

	// edits holds the arguments of the create or edit call in progress, by agent ID and call ID.
	edits map[[2]string]json.RawMessage
}

func (u *usage) count(e event.Event) {
	event.On(e, func(call event.Usage) {
		u.Requests++
		u.InputTokens += call.InputTokens
		u.OutputTokens += call.OutputTokens
		u.CacheReadTokens += call.CacheReadTokens
		u.CacheWriteTokens += call.CacheWriteTokens
		u.TotalAPIDurationMs += call.Duration
	})
	event.On(e, func(call event.ToolStart) {
		if isFileWriter(call.ToolName) {
			// Calls that write run alone, so there is only one.
			u.edits = map[[2]string]json.RawMessage{{e.AgentID, call.ToolCallID}: call.Arguments}
		}
	})
	if len(u.edits) == 0 {
		return
	}
	event.On(e, func(result event.ToolComplete) {
		if arguments := u.edits[[2]string{e.AgentID, result.ToolCallID}]; arguments != nil && result.Success {
			u.countEdit(arguments)
		}
		u.edits = nil
	})
}

func (u *usage) countEdit(arguments json.RawMessage) {
	var edit struct {
		Path string
		Text string `json:"file_text"`
		Old  string `json:"old_str"`
		New  string `json:"new_str"`
	}
	_ = json.Unmarshal(arguments, &edit) // The call succeeded, so its arguments are valid.
	removed := slices.Collect(strings.Lines(edit.Old))
	added := slices.Collect(strings.Lines(edit.Text + edit.New))
	for len(removed) > 0 && len(added) > 0 && removed[0] == added[0] {
		removed = removed[1:]
		added = added[1:]
	}
	for len(removed) > 0 && len(added) > 0 && removed[len(removed)-1] == added[len(added)-1] {
		removed = removed[:len(removed)-1]
		added = added[:len(added)-1]
	}
	changes := &u.CodeChanges
	changes.LinesAdded += len(added)
	changes.LinesRemoved += len(removed)
	if !slices.Contains(changes.FilesModified, edit.Path) {
		changes.FilesModified = append(changes.FilesModified, edit.Path)
	}
}

func (u usage) forJSON() usage {
	u.CodeChanges.FilesModified = append([]string{}, u.CodeChanges.FilesModified...)
	return u
}

func (u usage) String() string {
	return fmt.Sprintf("Model calls: %d, with %d tokens in (%d of them cached) and %d out, in %s",
		u.Requests, u.InputTokens+u.CacheReadTokens+u.CacheWriteTokens, u.CacheReadTokens, u.OutputTokens,
		(time.Duration(u.SessionDurationMs) * time.Millisecond).Round(100*time.Millisecond))
}
