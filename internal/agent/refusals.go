package agent

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
)

const codeDenied = "denied"

// refusals tracks refused calls for which no agent has found an allowed alternative. A refusal is resolved when a call
// of the same kind needs permission and succeeds, or when a person sends a message.
type refusals struct {
	mu sync.Mutex
	// calls holds the running calls, by agent ID and call ID. unresolved holds the reason for each refusal,
	// by kind of call.
	calls      map[[2]string]event.ToolStart
	unresolved map[string]string
}

func (r *refusals) follow(events ...event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls == nil {
		r.calls = map[[2]string]event.ToolStart{}
		r.unresolved = map[string]string{}
	}
	for _, e := range events {
		event.On(e, func(call event.ToolStart) { r.calls[[2]string{e.AgentID, call.ToolCallID}] = call })
		event.On(e, func(message event.UserMessage) {
			if e.AgentID == "" && message.Source == "" {
				clear(r.unresolved)
			}
		})
		event.On(e, func(result event.ToolComplete) {
			key := [2]string{e.AgentID, result.ToolCallID}
			call := r.calls[key]
			delete(r.calls, key)
			kind := call.ToolName
			if tool.EditsFiles(kind) { // These tools all need the same permission.
				kind = "edit"
			}
			if result.Error != nil && result.Error.Code == codeDenied {
				r.unresolved[kind] = result.Error.Message
			} else if r.unresolved[kind] != "" && result.Success && needsPermission(call) {
				delete(r.unresolved, kind)
			}
		})
	}
}

// needsPermission reports whether a call would need approval under a policy with no rules.
func needsPermission(call event.ToolStart) bool {
	noRules := permission.Policy{
		AllowAllPaths: true,
		Resolve:       func(_ context.Context, paths []string) ([]string, error) { return paths, nil },
	}
	decision, _ := noRules.Decide(context.Background(),
		permission.Request{Tool: call.ToolName, Arguments: call.Arguments})
	return decision.Verdict != permission.Allowed
}

// reason returns the reason for one unresolved refusal, or "" if there is none.
func (r *refusals) reason() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.unresolved) == 0 {
		return ""
	}
	return r.unresolved[slices.Min(slices.Collect(maps.Keys(r.unresolved)))]
}
