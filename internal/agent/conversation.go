package agent

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
)

// stage is how far the latest turn has come.
type stage int

const (
	finished stage = iota
	awaitingReply
	replied
)

// noResult stands in until a call's result is known: providers reject a call that has none.
const noResult = "Interrupted before it gave a result."

// conversation is the log as the model sees it.
type conversation struct {
	messages []model.Message
	turn     int
	stage    stage
	// replyStart and replyEnd span the latest reply and its results in messages.
	replyStart, replyEnd int
	truncated            bool
}

func (c *conversation) apply(events ...event.Event) {
	for _, e := range events {
		if user, ok := event.As[event.UserMessage](e); ok {
			c.messages = append(c.messages, model.Message{Role: model.RoleUser, Text: user.Content})
		} else if start, ok := event.As[event.TurnStart](e); ok {
			number, _ := strconv.Atoi(start.TurnID)
			c.turn, c.stage = max(number, 1), awaitingReply
		} else if reply, ok := event.As[event.AssistantMessage](e); ok {
			c.addReply(reply)
		} else if result, ok := event.As[event.ToolComplete](e); ok {
			c.setResult(result)
		} else if _, ok := event.As[event.TurnEnd](e); ok {
			c.stage = finished
		}
	}
}

// withoutHTMLEscapes undoes what encoding/json did to stored arguments, or the model would imitate it.
var withoutHTMLEscapes = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// addReply reserves each result's place, so that the order in which events were stored does not matter.
func (c *conversation) addReply(reply event.AssistantMessage) {
	message := model.Message{Role: model.RoleAssistant, Text: reply.Content}
	for _, request := range reply.ToolRequests {
		arguments := json.RawMessage(withoutHTMLEscapes.Replace(string(request.Arguments)))
		message.Calls = append(message.Calls, model.ToolCall{ID: request.ToolCallID, Name: request.Name, Arguments: arguments})
	}
	c.replyStart, c.messages = len(c.messages), append(c.messages, message)
	for _, call := range message.Calls {
		c.messages = append(c.messages, model.Message{Role: model.RoleTool, CallID: call.ID, Text: noResult, Failed: true})
	}
	c.replyEnd, c.stage, c.truncated = len(c.messages), replied, reply.Truncated
}

func (c *conversation) setResult(result event.ToolComplete) {
	for i := len(c.messages) - 1; i >= 0; i-- {
		if m := &c.messages[i]; m.Role == model.RoleTool && m.CallID == result.ToolCallID {
			m.Text, m.Failed = "", !result.Success
			if result.Error != nil {
				m.Text = result.Error.Message
			} else if result.Result != nil {
				m.Text = result.Result.Content
			}
			return
		}
	}
}

// lastTurn returns the latest reply followed by its results.
func (c *conversation) lastTurn() []model.Message { return c.messages[c.replyStart:c.replyEnd] }

// calls returns those of the latest reply, which must exist.
func (c *conversation) calls() []model.ToolCall { return c.messages[c.replyStart].Calls }

// endsInReply reports whether the model spoke last and called nothing.
func (c *conversation) endsInReply() bool {
	return len(c.messages) > 0 && c.messages[len(c.messages)-1].Role == model.RoleAssistant
}

// answer returns the model's final message, if the conversation ends in one.
func (c *conversation) answer() (string, bool) {
	if !c.endsInReply() || c.truncated {
		return "", false
	}
	text := strings.TrimSpace(c.messages[c.replyStart].Text)
	return text, text != ""
}
