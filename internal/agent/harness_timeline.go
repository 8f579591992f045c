package agent

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

// pendingReply is what an engine has said and thought since its last call.
type pendingReply struct {
	id, text, thought string
	live              *liveText
}

// Say adds a piece of the engine's reply.
func (h *Harness) Say(text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.reply.live == nil {
		id := uuid.NewString()
		h.reply.id = id
		h.reply.live = h.run.liveReply(id)
	}
	if len(h.reply.text) < tool.MaxResultBytes {
		h.reply.text += text
		h.reply.live.write(text)
	}
}

// KeepOnly drops what the engine has put around the model's own words, such as its warnings, since the final answer
// becomes a commit message.
func (h *Harness) KeepOnly(words string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	words = strings.TrimSpace(words)
	if words != "" && strings.Contains(h.reply.text, words) {
		h.reply.text = words
	}
}

// DropReply forgets what the engine has said since its last call. After a failed call of the model that is the engine's
// own report of the failure, which must not pass for the model's answer.
func (h *Harness) DropReply() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.reply = pendingReply{}
}

// Think adds a piece of the engine's reasoning.
func (h *Harness) Think(text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.reply.thought) < tool.MaxResultBytes {
		h.reply.thought += text
	}
}

// StartCall shows a call of one of the engine's tools, unless this turn shows it already.
func (h *Harness) StartCall(id, name string, arguments json.RawMessage) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !slices.Contains(h.run.conv.engine.openCalls, id) {
		h.recordReply()
		h.run.conv.stage = replied
		h.run.record(event.ToolStart{ToolCallID: id, ToolName: name, Arguments: arguments})
	}
}

// FinishCall shows a call's result.
func (h *Harness) FinishCall(id string, result tool.Result) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastResult = id
	h.run.record(h.run.resultEvent(model.ToolCall{ID: id}, result))
}

// LastResult returns the ID of the call that finished last in this turn, or "".
func (h *Harness) LastResult() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.lastResult
}

// HasOpenCalls reports whether a call of this turn has yet to finish.
func (h *Harness) HasOpenCalls() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.run.conv.engine.openCalls) > 0
}

func (h *Harness) recordReply() {
	reply := h.reply
	h.reply = pendingReply{}
	r := h.run
	if reply.id == "" {
		reply.id = uuid.NewString()
	}
	if reply.thought != "" {
		r.record(event.Reasoning{ReasoningID: reply.id, Content: tool.Clean(r.cfg.Redact(reply.thought))})
	}
	if reply.text != "" {
		r.record(event.AssistantMessage{MessageID: reply.id, Content: tool.Clean(r.cfg.Redact(reply.text))})
	}
}
