// Package hook runs a repository's hooks and merges their answers. A guard that fails denies, and no
// failure is silent.
package hook

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/repoconfig"
)

// The events.
const (
	SessionStart          = "sessionStart"
	SessionEnd            = "sessionEnd"
	UserPromptSubmitted   = "userPromptSubmitted"
	UserPromptTransformed = "userPromptTransformed"
	PreToolUse            = "preToolUse"
	PostToolUse           = "postToolUse"
	PostToolUseFailure    = "postToolUseFailure"
	PermissionRequest     = "permissionRequest"
	AgentStop             = "agentStop"
	SubagentStart         = "subagentStart"
	SubagentStop          = "subagentStop"
	ErrorOccurred         = "errorOccurred"
	PreCompact            = "preCompact"
	Notification          = "notification"
)

// The decisions. Block is for the events that stop an agent, and the others for tool calls.
const (
	Allow = "allow"
	Deny  = "deny"
	Ask   = "ask"
	Block = "block"
)

// Runner fires the hooks of one session.
type Runner struct {
	Hooks []repoconfig.Hook
	// AgentHooks follow Hooks for the events of one agent, by its name. Nil means that no agent may bring any.
	AgentHooks map[string][]repoconfig.Hook
	// Faults are problems that may have lost a guard. While there is one, every tool call is denied.
	Faults          []repoconfig.Diagnostic
	SessionID, Root string
	// Env is added to the environment of every command.
	Env  []string
	Exec Exec
	// HTTP and Getenv serve http hooks. By default any address can be reached, and no variable is set.
	HTTP   *http.Client
	Getenv func(string) string
	// Client serves the hooks of ClientHooks: it is given an event's payload, and returns the answer.
	Client func(ctx context.Context, event string, payload json.RawMessage) (json.RawMessage, error)
	// ClientDir is the working directory that those hooks are told of, which may be below Root.
	ClientDir string
	// Transcript writes the session as JSON lines where hooks can read it.
	Transcript func(ctx context.Context) (path string, err error)
	// Redact masks secrets in what hooks say, and in what is sent to http hooks.
	Redact func(string) string
}

// Input is an event. Each uses the fields that its payload has.
type Input struct {
	Event string
	// Actor is the name of the agent whose event it is, and ActorID is set if that is a sub-agent.
	Actor, ActorID string

	ToolCallID, ToolName string
	ToolArgs             json.RawMessage

	ToolResult, Error, ErrorContext string
	Recoverable                     bool

	Source, Prompt, Reason, Trigger string
	StopHookActive                  bool

	AgentID, AgentName, AgentDisplayName, AgentDescription, Response string

	NotificationType, Message string
}

// Output is the merged answer of an event's hooks.
type Output struct {
	Decision, Reason string
	// Args replaces the tool's arguments, unless it is nil.
	Args json.RawMessage
	// Result replaces the tool's result, and Failed makes that a failure.
	Result *string
	Failed bool
	// Context is for the model.
	Context string
	// Response replaces a sub-agent's answer, and Prompt the text that reaches the model.
	Response, Prompt *string
	// Interrupt comes with a denial that also stops the agent.
	Interrupt bool
	// Ran means that some hook ran, and so may have changed files.
	Ran bool
}

// firing is one event on its way through its hooks.
type firing struct {
	runner *Runner
	// in is what the next hook sees, with the changes that earlier ones made.
	in         Input
	record     func(event.Payload)
	transcript func() (string, error)
	// transformed is the prompt as the hooks so far have rewritten it.
	transformed *string
}

// Fire runs an event's hooks in order, and is safe for concurrent use. A nil Runner does nothing.
// The only error is ctx's.
func (r *Runner) Fire(ctx context.Context, in Input, record func(event.Payload)) (Output, error) {
	if r == nil {
		return Output{}, nil
	}
	if record == nil {
		record = func(event.Payload) {}
	}
	hooks := slices.DeleteFunc(slices.Concat(r.Hooks, r.AgentHooks[in.Actor]), func(h repoconfig.Hook) bool {
		return h.Event != in.Event || !h.Matches(in.subject())
	})
	f := &firing{runner: r, in: in, record: record, transcript: sync.OnceValues(func() (string, error) {
		if r.Transcript == nil {
			return "", nil
		}
		return r.Transcript(ctx)
	})}
	if in.Event == PreToolUse {
		return f.guard(ctx, hooks)
	}
	var answers []Output
	for _, h := range hooks {
		answer, err := f.invoke(ctx, h)
		if err != nil {
			return Output{Ran: true}, err
		}
		if answer.Result != nil {
			f.in.ToolResult = *answer.Result // Or a later hook would bring back what this one removed.
		}
		answers = append(answers, answer)
		if answer.Prompt != nil {
			f.transformed = answer.Prompt
		}
	}
	return merge(in.Event, answers), nil
}

// subject is what matchers are tested against.
func (in Input) subject() string {
	switch in.Event {
	case SubagentStart, SubagentStop:
		return in.AgentName
	case PreCompact:
		return in.Trigger
	case Notification:
		return in.NotificationType
	}
	return in.ToolName
}

func (r *Runner) redact(text string) string {
	if r.Redact == nil {
		return text
	}
	return r.Redact(text)
}
