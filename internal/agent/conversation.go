package agent

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

// stage is the state of an agent's latest turn.
type stage int

const (
	finished stage = iota
	awaitingReply
	replied
)

// noResult is the placeholder for a call's result, because providers reject a call that has no result.
const noResult = "Interrupted before it gave a result."

// progress is the state of one call in the latest reply.
type progress struct {
	started, done bool
	// asking is the ID of the question that the call waits on.
	asking string
	// saved means that a checkpoint was taken after the call's result.
	saved bool
	// partlySaved means that a checkpoint was taken while the call ran, so it holds what the call had changed by then.
	partlySaved bool
}

// conversation is the state that one agent's events add up to: the messages for its model, and the loop's own counters.
type conversation struct {
	messages []model.Message
	// verbatim holds people's messages, and latestRequest the newest message from Handoff. A summary keeps
	// both word for word.
	verbatim      []string
	latestRequest string
	// notices holds the loop's notices since the latest reply or message from outside the loop.
	notices []string
	// instructed is the set of instruction files whose text is already in messages.
	instructed map[string]bool
	// skills names the skills that were loaded since a person's latest message.
	skills []string
	// loaded names the deferred MCP servers whose tools the agent has asked for.
	loaded []string
	// measured is the provider's token count for the first measuredLength messages.
	measured       int64
	measuredLength int
	// lastCall is the latest call that the provider counted.
	lastCall event.Usage
	// lostCall means that a worker died during a call of the model, which is yet to be charged.
	lostCall bool
	// wasSentBack means that Config.CheckAnswer has rejected an answer to the latest request.
	wasSentBack bool
	// imageWarning is the latest warning about images that the model does not take.
	imageWarning string
	// unreadableWarnings are the warnings so far about images that cannot be decoded.
	unreadableWarnings []string

	turn  int
	stage stage
	// messages[replyStart:replyEnd] is the latest reply followed by its results.
	replyStart, replyEnd int
	progress             map[string]progress
	// checkpointed means that the log has a checkpoint from after the latest reply.
	checkpointed bool
	truncated    bool
	// completion is the summary that the model gave to task_complete, if it has called that tool.
	completion *string

	// stopBlocks and continues count how often a stop hook and autopilot made the model go on, and overruled is the
	// warning about an overruled stop hook. A message from outside the loop resets all three.
	stopBlocks, continues int
	overruled             string

	// warned is the set of the types of warning that people have been given.
	warned map[string]bool

	tokens    int64
	callCount int
	// ended means that a sub-agent's last event has been recorded. failure is its error, if it failed.
	ended   bool
	failure string
	// subagent is the identity from a sub-agent's first event, and nil for the main agent.
	subagent *event.Subagent

	engine engineState
}

// apply updates the conversation with events, both in a live run and in a replay.
func (c *conversation) apply(events ...event.Event) {
	for _, e := range events {
		event.On(e, c.addMessage)
		event.On(e, c.transformMessage)
		event.On(e, c.startTurn)
		event.On(e, c.addReply)
		event.On(e, c.measure)
		event.On(e, c.setResult)
		event.On(e, c.compact)
		event.On(e, c.noteServers)
		event.On(e, func(p event.SkillInvoked) { c.skills = append(c.skills, p.Name) })
		event.On(e, func(event.TurnEnd) { c.stage = finished })
		c.engine.apply(e, len(c.messages))
		event.On(e, func(p event.ToolStart) { c.setAsking(p.ToolCallID, c.progress[p.ToolCallID].asking) })
		event.On(e, func(p event.PermissionRequested) { c.setAsking(p.PermissionRequest.ToolCallID, p.RequestID) })
		event.On(e, func(p event.PermissionCompleted) { c.setAsking(p.ToolCallID, "") })
		event.On(e, func(p event.InputRequested) { c.setAsking(p.ToolCallID, p.RequestID) })
		event.On(e, func(p event.TaskComplete) { c.completion = &p.Summary })
		event.On(e, func(p event.SubagentStarted) { c.subagent = &p.Subagent })
		event.On(e, func(event.SubagentCompleted) { c.ended = true })
		event.On(e, func(p event.SubagentFailed) {
			c.ended = true
			c.failure = p.Error
		})
		event.On(e, c.noteWarning)
	}
}

func (c *conversation) startTurn(start event.TurnStart) {
	c.turn = max(start.Number(), 1)
	c.stage = awaitingReply
}

func (c *conversation) noteWarning(warning event.SessionWarning) {
	if c.warned == nil {
		c.warned = map[string]bool{}
	}
	c.warned[warning.WarningType] = true
	if warning.WarningType == overruled {
		c.overruled = warning.Message
	}
	if warning.WarningType == event.WarningImages {
		c.imageWarning = warning.Message
	}
	if warning.WarningType == event.WarningUnreadableImage {
		c.unreadableWarnings = append(c.unreadableWarnings, warning.Message)
	}
}

func (c *conversation) noteServers(report event.MCPServersLoaded) {
	for _, server := range report.Servers {
		if report.OnDemand && server.Status == event.MCPConnected && !slices.Contains(c.loaded, server.Name) {
			c.loaded = append(c.loaded, server.Name)
		}
	}
}

// markSaved records that a checkpoint covers everything so far.
func (c *conversation) markSaved() {
	c.checkpointed = true
	for id, call := range c.progress {
		call.saved = call.done
		call.partlySaved = !call.done && call.asking == ""
		c.progress[id] = call
	}
}

func (c *conversation) addMessage(message event.UserMessage) {
	c.messages = append(c.messages,
		model.Message{Role: model.RoleUser, Text: message.Content, Images: imagesOf(message.Attachments)})
	c.dropExcessImages()
	c.completion = nil
	switch message.Cause {
	case event.CauseNotice:
		c.notices = append(c.notices, message.Content)
		c.wasSentBack = c.wasSentBack || strings.HasSuffix(message.Content, answerAgain)
	case event.CauseStopHook:
		c.stopBlocks++
	case event.CauseAutopilot:
		c.continues++
	case "":
		c.notices = nil
		c.wasSentBack = false
		c.stopBlocks = 0
		c.continues = 0
		c.overruled = ""
		if message.Source == "" {
			c.verbatim = append(c.verbatim, message.Content)
			c.skills = nil
		} else {
			c.latestRequest = message.Content
		}
	}
}

func (c *conversation) transformMessage(change event.MessageTransformed) {
	for i, m := range slices.Backward(c.messages) {
		if m.Role == model.RoleUser && m.Text == change.Content {
			c.messages[i].Text = change.TransformedContent
			break
		}
	}
	if i := slices.Index(c.verbatim, change.Content); i >= 0 {
		c.verbatim[i] = change.TransformedContent
	}
}

// addReply appends a reply and a placeholder for each call's result. Results then reach the model in the order of the
// calls, whatever order they were stored in.
func (c *conversation) addReply(reply event.AssistantMessage) {
	message := model.Message{Role: model.RoleAssistant, Text: reply.Content, Reasoning: reply.ReasoningOpaque}
	for _, request := range reply.ToolRequests {
		// The model would imitate JSON's HTML escapes if it saw them.
		arguments := json.RawMessage(event.AsWritten(request.Arguments))
		message.Calls = append(message.Calls,
			model.ToolCall{ID: request.ToolCallID, Name: request.Name, Arguments: arguments})
	}
	c.replyStart = len(c.messages)
	c.messages = append(c.messages, message)
	for _, call := range message.Calls {
		c.messages = append(c.messages,
			model.Message{Role: model.RoleTool, CallID: call.ID, Text: noResult, Failed: true})
	}
	c.replyEnd = len(c.messages)
	c.stage = replied
	c.notices = nil
	c.truncated = reply.Truncated
	c.progress = map[string]progress{}
	c.checkpointed = false
	c.callCount += len(message.Calls)
}

func (c *conversation) measure(usage event.Usage) {
	c.tokens += usage.Total()
	c.lostCall = false
	if usage.Estimated {
		return
	}
	c.lastCall = usage
	if c.stage == replied && usage.Total() > 0 {
		c.measured = usage.Total()
		c.measuredLength = c.replyStart + 1
	}
}

func (c *conversation) setAsking(callID, requestID string) {
	if c.progress != nil {
		c.progress[callID] = progress{started: true, asking: requestID}
	}
}

func (c *conversation) setResult(result event.ToolComplete) {
	turn := c.lastTurn()
	i := slices.IndexFunc(turn, func(m model.Message) bool { return m.CallID == result.ToolCallID })
	if i < 1 {
		return
	}
	turn[i].Text = ""
	turn[i].Failed = !result.Success
	turn[i].Images = imagesOf(result.Attachments)
	c.dropExcessImages()
	if result.Error != nil {
		turn[i].Text = result.Error.Message
	} else if result.Result != nil {
		turn[i].Text = result.Result.Content
	}
	c.progress[result.ToolCallID] = progress{started: true, done: true}
	if result.Error != nil && result.Error.Code == codeInterrupted {
		c.completion = nil
		c.instructed = nil
	}
	for _, file := range result.Instructions {
		c.instruct(file)
	}
}

func (c *conversation) instruct(file string) {
	if c.instructed == nil {
		c.instructed = map[string]bool{}
	}
	c.instructed[file] = true
}

// lastTurn returns the latest reply followed by its results.
func (c *conversation) lastTurn() []model.Message { return c.messages[c.replyStart:c.replyEnd] }

// calls returns the latest reply's tool calls. There must be a reply.
func (c *conversation) calls() []model.ToolCall { return c.messages[c.replyStart].Calls }

// endsInReply reports whether the last message is a reply with no tool calls.
func (c *conversation) endsInReply() bool {
	return len(c.messages) > 0 && c.messages[len(c.messages)-1].Role == model.RoleAssistant
}

// answer returns the model's final message, and whether the model has given one.
func (c *conversation) answer() (string, bool) {
	if c.completion != nil {
		reply := strings.TrimSpace(c.messages[c.replyStart].Text)
		return cmp.Or(strings.TrimSpace(*c.completion), reply, "Done."), true
	}
	if !c.endsInReply() || c.truncated {
		return "", false
	}
	text := strings.TrimSpace(c.messages[c.replyStart].Text)
	return text, text != ""
}

// subagentSummary returns the totals for a sub-agent's last event.
func (c *conversation) subagentSummary(identity event.Subagent, took time.Duration) event.SubagentCompleted {
	return event.SubagentCompleted{
		Subagent:       identity,
		DurationMs:     took.Milliseconds(),
		TotalTokens:    c.tokens,
		TotalToolCalls: c.callCount,
	}
}
