package agent

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/handoff/handoff/internal/agent/permission"
	"github.com/handoff/handoff/internal/event"
)

const codeDenied = "denied"

// refusals follows the log for the refused calls that no agent has found a way around. One stands
// until a call of the same kind is allowed that itself needs permission, or until a person writes.
type refusals struct {
	mu sync.Mutex
	// calls holds the open calls, by agent and ID, and standing the reasons by kind of call.
	calls    map[[2]string]event.ToolStart
	standing map[string]string
}

func (r *refusals) follow(events ...event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls == nil {
		r.calls = map[[2]string]event.ToolStart{}
		r.standing = map[string]string{}
	}
	for _, e := range events {
		event.On(e, func(call event.ToolStart) { r.calls[[2]string{e.AgentID, call.ToolCallID}] = call })
		event.On(e, func(message event.UserMessage) {
			if e.AgentID == "" && message.Source == "" {
				clear(r.standing)
			}
		})
		event.On(e, func(result event.ToolComplete) {
			key := [2]string{e.AgentID, result.ToolCallID}
			call := r.calls[key]
			delete(r.calls, key)
			kind := cmp.Or(map[string]string{"create": "edit"}[call.ToolName], call.ToolName)
			if result.Error != nil && result.Error.Code == codeDenied {
				r.standing[kind] = result.Error.Message
			} else if r.standing[kind] != "" && result.Success && needsPermission(call) {
				delete(r.standing, kind)
			}
		})
	}
}

func needsPermission(call event.ToolStart) bool {
	unaided := permission.Policy{
		AllowAllPaths: true,
		Resolve:       func(_ context.Context, paths []string) ([]string, error) { return paths, nil },
	}
	decision, _ := unaided.Decide(context.Background(),
		permission.Request{Tool: call.ToolName, Arguments: call.Arguments})
	return decision.Verdict != permission.Allowed
}

// reason returns that of a refusal that stands, or "".
func (r *refusals) reason() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.standing) == 0 {
		return ""
	}
	return r.standing[slices.Min(slices.Collect(maps.Keys(r.standing)))]
}
