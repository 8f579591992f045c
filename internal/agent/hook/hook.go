// Package hook runs a repository's hooks and merges their answers. A preToolUse hook is called a guard: if it fails,
// the call is denied. Every failure of a hook is logged as a warning.
package hook

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/repoconfig"
)

// The events that hooks can handle.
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

// The decisions that a hook can give. Block keeps an agent from stopping, and the others apply to tool calls.
const (
	Allow = "allow"
	Deny  = "deny"
	Ask   = "ask"
	Block = "block"
)

// Runner fires the hooks of one session.
type Runner struct {
	Hooks []repoconfig.Hook
	// AgentHooks holds extra hooks by agent name, which run after Hooks. Nil means that agents may not
	// define their own.
	AgentHooks map[string][]repoconfig.Hook
	// Faults are errors in hook files that may have kept a guard from loading. While there are any, every
	// tool call is denied.
	Faults          []repoconfig.Diagnostic
	SessionID, Root string
	// Env is added to the environment of every command.
	Env  []string
	Exec Exec
	// HTTP and Getenv are used by http hooks. If they are nil, any address can be reached and every variable is empty.
	HTTP   *http.Client
	Getenv func(string) string
	// Client runs the hooks made by ClientHooks. It is given an event's payload, and returns the client's answer.
	Client func(ctx context.Context, event string, payload json.RawMessage) (json.RawMessage, error)
	// ClientDir is the working directory in the payload of client hooks. It may be below Root.
	ClientDir string
	// Transcript writes the session as JSON lines where hooks can read it.
	Transcript func(ctx context.Context) (path string, err error)
	// Redact masks secrets in what hooks say, and in what is sent to http hooks.
	Redact func(string) string
}

// Input describes an event. Each kind of event sets only the fields that its payload needs.
type Input struct {
	Event string
	// Actor is the name of the agent that caused the event. ActorID is set if that agent is a sub-agent.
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
	// Result, if set, replaces the tool's result. Failed marks the replacement as a failure.
	Result *string
	Failed bool
	// Context is extra text to give to the model.
	Context string
	// Response replaces a sub-agent's answer. Prompt replaces the prompt that the model sees.
	Response, Prompt *string
	// Interrupt means that the denial also stops the agent.
	Interrupt bool
	// Ran means that some hook ran, and so may have changed files.
	Ran bool
}

// firing is the state of one call of Fire, as an event passes through its hooks.
type firing struct {
	runner *Runner
	// in is what the next hook sees, with the changes that earlier ones made.
	in         Input
	record     func(event.Payload)
	transcript func() (string, error)
	// transformed is the prompt as the hooks so far have rewritten it.
	transformed *string
}

// Fire runs an event's hooks in order, and merges their answers. It is safe for concurrent use, and a nil Runner does
// nothing. It returns an error only if ctx ends.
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
			// Later hooks see the replacement, so that they cannot bring back what this hook removed.
			f.in.ToolResult = *answer.Result
		}
		answers = append(answers, answer)
		if answer.Prompt != nil {
			f.transformed = answer.Prompt
		}
	}
	return merge(in.Event, answers), nil
}

// Watches reports whether any agent's hooks are shown the calls of a tool.
func (r *Runner) Watches(tool string) bool {
	if r == nil {
		return false
	}
	toolEvents := []string{PreToolUse, PermissionRequest, PostToolUse, PostToolUseFailure}
	hooks := slices.Concat(append(slices.Collect(maps.Values(r.AgentHooks)), r.Hooks)...)
	return slices.ContainsFunc(hooks,
		func(h repoconfig.Hook) bool { return slices.Contains(toolEvents, h.Event) && h.Matches(tool) })
}

// subject returns the text that a hook's matcher is tested against.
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
