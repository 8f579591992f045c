package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/model"
)

// Request is what a client sent, in the same form for every provider.
// OpenAI's formats cannot mark a result as failed, so Message.Failed is only ever set for Anthropic.
type Request struct {
	model.Request
	Model string
	// Effort and OutputLimit are zero if the request left them to the server.
	Effort      string
	OutputLimit int
	// Step is the number of assistant messages, and so the index into the script.
	Step int
	// Try counts the earlier requests with the same first message and Step, so it is above zero for a retry.
	Try    int
	Header http.Header
	Body   []byte
	// Checking is how long the server took to parse and check the request.
	Checking time.Duration

	thoughts []thought
	// digests[n] is a hash of everything that comes before message n.
	digests []string
}

// Prompt returns the first user message, without the agent's description of its surroundings.
func (r Request) Prompt() string {
	// Claude Code puts reminders of its own first.
	first := slices.IndexFunc(r.Messages,
		func(m model.Message) bool { return !strings.HasPrefix(m.Text, "<system-reminder>") })
	prompt, _, _ := strings.Cut(r.Messages[max(0, first)].Text, "\n\n<surroundings>\n")
	return prompt
}

// IsProbe reports whether the request is from model.Probe or model.Ping.
func (r Request) IsProbe() bool { return len(r.Tools) == 1 && r.Tools[0].Name == model.ProbeTool }

// UserMessages returns the text of every user message, oldest first.
func (r Request) UserMessages() []string { return r.texts(model.RoleUser) }

// ToolResults returns the text of every tool result, oldest first.
func (r Request) ToolResults() []string { return r.texts(model.RoleTool) }

// LastUserMessage returns the newest user message.
func (r Request) LastUserMessage() string { return last(r.UserMessages()) }

// LastToolResult returns the newest tool result, or "".
func (r Request) LastToolResult() string { return last(r.ToolResults()) }

func (r Request) texts(role model.Role) []string {
	var texts []string
	for _, m := range r.Messages {
		if m.Role == role {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

func last(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	return texts[len(texts)-1]
}

func (r *Request) add(m model.Message) {
	r.Messages = append(r.Messages, m)
	if m.Role == model.RoleAssistant {
		r.Step++
	}
}

var toolName = regexp.MustCompile(`^[\w-]{1,64}$`)

// checkHistory applies the rules for a conversation that all providers share.
func (r Request) checkHistory() error {
	if len(r.Messages) == 0 || r.Messages[0].Role != model.RoleUser ||
		r.Messages[len(r.Messages)-1].Role == model.RoleAssistant {
		return errors.New("messages must begin with the user's, and not end with the assistant's")
	}
	for _, tool := range r.Tools {
		var schema struct{ Type string }
		if !toolName.MatchString(tool.Name) || json.Unmarshal(tool.Schema, &schema) != nil || schema.Type != "object" {
			return fmt.Errorf("tool %q needs a plain name and a schema of type object", tool.Name)
		}
	}
	seen := map[string]bool{}
	open := map[string]bool{}
	for i, m := range r.Messages {
		switch {
		case m.Role == model.RoleTool && !open[m.CallID]:
			return fmt.Errorf("message %d answers no open tool call: %q", i, m.CallID)
		case m.Role == model.RoleTool:
			delete(open, m.CallID)
		case m.Role != model.RoleUser && m.Role != model.RoleAssistant:
			return fmt.Errorf("message %d has the unknown role %q", i, m.Role)
		case len(open) > 0:
			return fmt.Errorf("message %d follows tool calls that have no result", i)
		case strings.TrimSpace(m.Text) == "" && len(m.Calls) == 0:
			return fmt.Errorf("message %d is empty", i)
		}
		for _, call := range m.Calls {
			if call.ID == "" || seen[call.ID] || !toolName.MatchString(call.Name) || !call.HasObject() ||
				!json.Valid(call.Arguments) {
				return fmt.Errorf(
					"message %d: each tool call needs a unique ID, a plain name and an object as arguments", i,
				)
			}
			seen[call.ID] = true
			open[call.ID] = true
		}
	}
	if len(open) > 0 {
		return errors.New("the last tool calls have no result")
	}
	return nil
}

// usage makes up token counts. Half of a continued conversation was cached.
func usage(req Request, res Response) model.Usage {
	u := model.Usage{
		Input:  int64(cmp.Or(res.InputTokens, req.tokens())),
		Output: int64(1 + len(res.Text)/4 + 20*len(res.Calls)),
	}
	if req.Step > 0 && !res.Uncached {
		u.CacheRead = u.Input / 2
		u.Input -= u.CacheRead
	}
	return u
}

var errNotStreamed = errors.New("the scripted model only streams")
