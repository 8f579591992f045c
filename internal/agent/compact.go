package agent

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

// Shares of the context window, in percent. Each compaction costs the prompt cache, so it must free a lot.
const (
	compactAt = 80
	// keptShare is the newest part of the conversation, which stays as it is.
	keptShare = 20
	// Clearing old output is enough if it frees this much.
	worthClearing = 25
)

const (
	bytesPerToken = 3
	clearedOutput = "[Old output removed to save space. Make the call again if you need it.]"
	summaryIntro  = "The conversation so far was shortened to fit. This is your own summary of it:\n\n"
	summaryPrompt = "Your context is nearly full. Write a summary from which you can carry on: what you learned, which files " +
		"you changed and how, what you tried that failed, the state of the tests, and what is left to do. Give exact paths, " +
		"names and commands. The user's messages are kept, so do not repeat them. Call no tools."
)

func tokensIn(messages ...model.Message) (tokens int64) {
	for _, m := range messages {
		size := len(m.Text)
		for _, call := range m.Calls {
			size += len(call.Arguments)
		}
		tokens += int64(size/bytesPerToken) + 8
	}
	return tokens
}

// size is the provider's last count, with an estimate for what has come since.
func (r *run) size() int64 {
	if r.conv.measuredLength == 0 {
		return tokensIn(r.conv.messages...) + int64(len(r.system)/bytesPerToken)
	}
	return r.conv.measured + tokensIn(r.conv.messages[r.conv.measuredLength:]...)
}

func (r *run) share(percent int64) int64 { return r.model.Window * percent / 100 }

// makeRoom shortens a conversation that nears the window: by clearing old tool output, or else by a summary.
func (r *run) makeRoom(ctx context.Context) error {
	before := r.size()
	messages := r.conv.messages
	if r.model.Window == 0 || before < r.share(compactAt) || r.conv.replyEnd == 0 {
		return nil
	}
	if _, err := r.fire(ctx, hook.Input{Event: hook.PreCompact, Trigger: "auto"}); err != nil {
		return err
	}
	r.record(event.CompactionStart{Trigger: "auto"})

	// The kept part starts at a reply, or at what people wrote after the last turn.
	from := r.conv.replyEnd
	for i, kept := from-1, tokensIn(messages[from:]...); i >= 0; i-- {
		kept += tokensIn(messages[i])
		if kept > r.share(keptShare) {
			break
		}
		if messages[i].Role == model.RoleAssistant {
			from = i
		}
	}
	done := event.CompactionComplete{Success: true, PreCompactionTokens: before, KeptMessages: len(messages) - from}
	// Results that the model has not read are never just cleared.
	freed := tokensIn(messages[:from]...) - tokensIn(withoutOutput(messages[:from])...)
	if from == r.conv.replyEnd || freed < r.share(worthClearing) || before-freed >= r.share(compactAt) {
		var err error
		done.SummaryContent, err = r.summarise(ctx, messages[:from])
		if err != nil {
			return err
		}
	}
	r.record(done)
	return nil
}

func (r *run) summarise(ctx context.Context, messages []model.Message) (string, error) {
	ask := func(messages []model.Message) (model.Reply, error) {
		messages = append(slices.Clip(messages), model.Message{Role: model.RoleUser, Text: summaryPrompt})
		return r.complete(ctx,
			model.Request{System: r.system, Tools: r.tools.offered, Messages: messages, NoCalls: true}, nil)
	}
	reply, err := ask(messages)
	if errors.Is(err, model.ErrContextFull) {
		reply, err = ask(withoutOutput(messages))
	}
	if err == nil {
		r.record(r.usageOf(reply, 0))
		if strings.TrimSpace(reply.Text) == "" {
			err = &modelError{errors.New("the model wrote no summary when its context was full")}
		}
	}
	return reply.Text, err
}

func withoutOutput(messages []model.Message) []model.Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		if m.Role == model.RoleTool && len(m.Text) > 4*len(clearedOutput) {
			messages[i].Text = clearedOutput
		}
	}
	return messages
}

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
	}
	if shift := len(older) - from; c.replyStart >= from {
		c.replyStart = c.replyStart + shift
		c.replyEnd = c.replyEnd + shift
	} else if shift != 0 || done.SummaryContent != "" {
		c.replyStart = 0
		c.replyEnd = 0
	}
	c.messages = append(older, kept...)
	c.measuredLength = 0
	c.instructed = nil
}
