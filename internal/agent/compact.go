package agent

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

// Compaction thresholds, in percent of the context window. Each compaction invalidates the prompt cache, so
// it should be rare and free a lot.
const (
	compactAt = 80
	// keptShare is how much of the newest conversation is left unchanged.
	keptShare = 20
	// worthClearing is how much clearing old tool output must free for a summary to be unnecessary.
	worthClearing = 25
)

const (
	bytesPerToken = 3
	clearedOutput = "[Old output removed to save space. Make the call again if you need it.]"
)

// tokensIn estimates how many tokens the messages take.
func tokensIn(messages ...model.Message) (tokens int64) {
	for _, m := range messages {
		// Reasoning is stored with its signature, or encrypted, and so is larger than what the model reads.
		size := len(m.Text) + len(m.Reasoning)*2/3
		for _, call := range m.Calls {
			size += len(call.Arguments)
		}
		tokens += int64(size/bytesPerToken+countImages(m)*tokensPerImage) + 8
	}
	return tokens
}

// requestTokens estimates how many tokens a whole request takes.
func requestTokens(request model.Request) int64 {
	size := len(request.System)
	for _, t := range request.Tools {
		size += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	return int64(size/bytesPerToken) + tokensIn(request.Messages...)
}

func (r *run) contextTokens() int64 { return r.conv.tokensWith(r.nextRequest) }

// tokensWith returns the size of the next request: the provider's last count plus an estimate for newer messages. Until
// there is a count, it takes the system prompt and the tools from newRequest.
func (c *conversation) tokensWith(newRequest func() model.Request) int64 {
	if c.measuredLength > 0 {
		return c.measured + tokensIn(c.messages[c.measuredLength:]...)
	}
	request := newRequest()
	request.Messages = c.messages
	return requestTokens(request)
}

func (r *run) windowShare(percent int64) int64 { return r.model.Window * percent / 100 }

// compactIfNeeded shortens a conversation that is close to the context window. It clears old tool output if that frees
// enough, and otherwise has the model write a summary.
func (r *run) compactIfNeeded(ctx context.Context) error {
	before := r.contextTokens()
	messages := r.conv.messages
	if r.model.Window == 0 || before < r.windowShare(compactAt) || r.conv.replyEnd == 0 {
		return nil
	}
	if _, err := r.fire(ctx, hook.Input{Event: hook.PreCompact, Trigger: "auto"}); err != nil {
		return err
	}
	r.record(event.CompactionStart{Trigger: "auto"})

	// Find where the kept messages begin: at a reply, or after the last turn. A call is never separated
	// from its result.
	from := r.conv.replyEnd
	for i, kept := from-1, tokensIn(messages[from:]...); i >= 0; i-- {
		kept += tokensIn(messages[i])
		if kept > r.windowShare(keptShare) {
			break
		}
		if messages[i].Role == model.RoleAssistant {
			from = i
		}
	}
	done := event.CompactionComplete{Success: true, PreCompactionTokens: before, KeptMessages: len(messages) - from}
	// If even the last turn is not kept, the model has not read its results. They must be summarised, not just cleared.
	freed := tokensIn(messages[:from]...) - tokensIn(withoutOutput(messages[:from])...)
	if from == r.conv.replyEnd || freed < r.windowShare(worthClearing) || before-freed >= r.windowShare(compactAt) {
		var err error
		done.SummaryContent, err = r.summarise(ctx, messages[:from])
		if err != nil {
			return err
		}
	}
	r.record(done)
	r.counts = promptCounts{}
	return nil
}

// withoutOutput returns a copy of the messages in which long tool results are replaced by a short note.
func withoutOutput(messages []model.Message) []model.Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		if m.Role == model.RoleTool && len(m.Text) > 4*len(clearedOutput) {
			messages[i].Text = clearedOutput
		}
	}
	dropImages(messages, model.RoleTool, maxImagesSent)
	return messages
}

// compact applies a recorded compaction to the messages.
func (c *conversation) compact(done event.CompactionComplete) {
	from := max(0, len(c.messages)-done.KeptMessages)
	older := withoutOutput(c.messages[:from])
	kept := c.messages[from:]
	if done.SummaryContent != "" {
		older = nil
		for _, text := range append(slices.Clip(c.verbatim), c.latestRequest, summaryIntro+done.SummaryContent) {
			isKept := slices.ContainsFunc(kept,
				func(m model.Message) bool { return m.Role == model.RoleUser && m.Text == text })
			if text != "" && !isKept {
				older = append(older, model.Message{Role: model.RoleUser, Text: text})
			}
		}
		carryImages(older, c.messages[:from])
	}
	shift := len(older) - from
	if c.replyStart >= from {
		c.replyStart += shift
		c.replyEnd += shift
	} else if shift != 0 || done.SummaryContent != "" {
		c.replyStart = 0
		c.replyEnd = 0
	}
	c.messages = append(older, kept...)
	c.measuredLength = 0
	c.instructed = nil
}
