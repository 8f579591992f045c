package sdkserver

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/secret"
)

// loopHooks are the client's hooks that the agent's loop fires. The session fires the other hooks itself,
// because one session spans many runs.
var loopHooks = []string{
	hook.UserPromptTransformed, hook.PreToolUse, hook.PostToolUse, hook.PostToolUseFailure, hook.ErrorOccurred,
	hook.AgentStop, hook.SubagentStart, hook.SubagentStop,
}

// call sends a request about this session to the client, and waits for the response.
func (s *session) call(ctx context.Context, method string, params object, result any) error {
	params["sessionId"] = s.id
	return s.client.rpc.Call(ctx, method, params, result)
}

func (s *session) hookRunner(repo *repoconfig.Config) *hook.Runner {
	runner := s.repo.HookRunner(s.env, s.mask)
	runner.Hooks = repo.Hooks
	runner.Faults = repo.HookFaults
	runner.SessionID = s.id
	runner.Transcript = func(ctx context.Context) (string, error) { return s.log.Transcript(ctx) }
	runner.Client = func(ctx context.Context, name string, payload json.RawMessage) (json.RawMessage, error) {
		var answer struct{ Output json.RawMessage }
		err := s.call(ctx, "hooks.invoke", object{"hookType": name, "input": payload}, &answer)
		s.warnOfUnread(name, answer.Output)
		return answer.Output, err
	}
	runner.ClientDir = s.dir
	return runner
}

// unreadResults are the fields of a hook's answer that Handoff does not act on.
const unreadResults = "modifiedConfig errorHandling retryCount userNotification suppressOutput cleanupActions " +
	"sessionSummary"

func (s *session) warnOfUnread(name string, output json.RawMessage) {
	var fields object
	_ = json.Unmarshal(output, &fields) // The hook runner reports an answer that is not an object.
	unread := slices.DeleteFunc(strings.Fields(unreadResults),
		func(field string) bool { return fields[field] == nil || fields[field] == false })
	if len(unread) > 0 {
		s.warn("hook", fmt.Sprintf("These results of the %s hook have no effect in Handoff: %s.", name,
			strings.Join(unread, ", ")))
	}
}

// metaFor calls the client's preMcpToolCall hook, and returns the _meta that the hook chooses for the MCP call.
func (s *session) metaFor(ctx context.Context, id agent.ToolID, call model.ToolCall) (map[string]any, error) {
	var answer struct {
		Output struct{ MetaToUse map[string]any }
	}
	err := s.call(ctx, "hooks.invoke", object{"hookType": "preMcpToolCall", "input": object{
		"sessionId": s.id, "timestamp": time.Now().UnixMilli(), "cwd": s.dir, "toolCallId": call.ID,
		"serverName": id.Server, "toolName": id.ServerTool, "arguments": secret.MaskJSON(call.Arguments, s.mask),
	}}, &answer)
	return answer.Output.MetaToUse, err
}

func (s *session) fireClientHook(ctx context.Context, in hook.Input) (hook.Output, error) {
	if wanted, _ := s.current(); !wanted.Hooks {
		return hook.Output{}, nil
	}
	return s.hookRunner(&repoconfig.Config{Hooks: hook.ClientHooks(in.Event)}).Fire(ctx, in, s.log.record)
}

func (s *session) transformSection(ctx context.Context, section, content string) string {
	var answer struct {
		Sections map[string]struct{ Content string }
	}
	err := s.call(ctx, "systemMessage.transform", object{"sections": object{section: object{"content": content}}},
		&answer)
	if transformed, ok := answer.Sections[section]; ok {
		return transformed.Content
	}
	s.warn("configuration", fmt.Sprintf("The section %s of the system prompt was not transformed: %v", section, err))
	return content
}

// ask puts the agent's questions to the client.
func (s *session) ask(ctx context.Context, question event.Question) (event.Answer, error) {
	if question.Tool != "" {
		return s.seekPermission(ctx, question)
	}
	request := object{"requestId": question.ID, "question": question.Text, "allowFreeform": true}
	if len(question.Choices) > 0 {
		request["choices"] = question.Choices
	}
	var response struct{ Answer string }
	if err := s.call(ctx, "userInput.request", request, &response); err != nil {
		return event.Answer{Text: "(Nobody could answer.)"}, ctx.Err()
	}
	return event.Answer{Text: s.mask(response.Answer)}, nil
}

// pending tracks requests that are sent to the client as events. The client answers each by calling a
// method with the request's ID.
type pending[T any] struct{ waiting sync.Map }

// await publishes a request under a new ID, and waits for its answer.
func (p *pending[T]) await(ctx context.Context, publish func(id string)) (id string, answer T, _ error) {
	id = uuid.NewString()
	answers := make(chan T, 1)
	p.waiting.Store(id, answers)
	defer p.waiting.Delete(id)
	publish(id)
	select {
	case answer = <-answers:
		return id, answer, nil
	case <-ctx.Done():
		return id, answer, ctx.Err()
	}
}

// resolve delivers the answer to a request. It returns the reply for the client, which says whether the
// request was still waiting.
func (p *pending[T]) resolve(id string, answer T) object {
	answers, open := p.waiting.LoadAndDelete(id)
	if open {
		answers.(chan T) <- answer
	}
	return object{"success": open}
}
