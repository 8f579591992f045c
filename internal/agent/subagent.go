package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/agent/hook"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// MaxDepth is how many levels of sub-agents there can be below the main agent.
	MaxDepth = 4
	// The lists of sub-agents and skills are sent with every request. The more entries a list has, the
	// shorter each is cut.
	listingLength, shortestEntry, longestEntry = 8000, 60, 400
)

// delegation holds the arguments of the task tool.
type delegation struct {
	AgentType string `json:"agent_type"`
	Prompt    string `json:"prompt"`
}

// delegationTool returns the task tool, or nothing if the agent is already at MaxDepth.
func (r *run) delegationTool() []agentTool {
	if !r.isMain() && strings.Count(r.id, "/")+1 >= MaxDepth {
		return nil
	}
	description := "Hand work to a sub-agent, which sees only your prompt and answers with one message. Use one " +
		"to keep a long search out of your context, or where an agent below fits the work. agent_type is one of:"
	roles := r.subagentRoles()
	for _, role := range roles {
		if !role.unlisted {
			description += listEntry(role.name, role.description, len(roles))
		}
	}
	// The task tool itself is read-only. A sub-agent's writes are checkpointed by the sub-agent's own turns.
	return []agentTool{{Definition: tool.Definition{Name: taskTool, Description: description, ReadOnly: true,
		Schema: json.RawMessage(`{"type":"object","required":["agent_type","prompt"],"properties":{
			"agent_type":{"type":"string"},
			"prompt":{"type":"string"},
			"description":{"type":"string","description":"A few words for people watching"}}}`),
	}, run: r.delegate}}
}

func listEntry(name, text string, entries int) string {
	length := min(max(listingLength/entries, shortestEntry), longestEntry)
	return "\n- " + name + ": " + untrusted.Line(strings.Join(strings.Fields(text), " "), length)
}

// resolve returns the role and the prompt in a call of the task tool. If the call is invalid, mistake tells
// the model why.
func (r *run) resolve(call model.ToolCall) (chosen role, prompt, mistake string) {
	var args delegation
	if !decode(call, &args) || strings.TrimSpace(args.Prompt) == "" {
		return role{}, "", "The arguments agent_type and prompt are required, and are strings."
	}
	roles := r.subagentRoles()
	var names []string
	for _, candidate := range roles {
		if strings.EqualFold(candidate.name, args.AgentType) {
			return candidate, args.Prompt, ""
		}
		if !candidate.unlisted {
			names = append(names, candidate.name)
		}
	}
	hasDisplayName := func(c role) bool { return strings.EqualFold(c.displayName, args.AgentType) }
	if i := slices.IndexFunc(roles, hasDisplayName); i >= 0 {
		return roles[i], args.Prompt, ""
	}
	return role{}, "", fmt.Sprintf("You cannot choose an agent named %q. The agents are %s.", args.AgentType,
		strings.Join(names, ", "))
}

// delegationWrites reports whether the call's sub-agent could change a file, directly or through a
// sub-agent of its own.
func (r *run) delegationWrites(call model.ToolCall) bool {
	role, _, mistake := r.resolve(call)
	if mistake != "" {
		return false
	}
	if r.cfg.offers(role, builtInID(taskTool)) || len(r.cfg.serversOf(role)) > 0 {
		return true
	}
	builtInWrites := func(d tool.Definition) bool { return !d.ReadOnly && r.cfg.offers(role, builtInID(d.Name)) }
	hostWrites := func(h HostTool) bool {
		return h.Shared && !h.Definition.ReadOnly && r.cfg.offers(role, ToolID{Source: Custom, Name: h.Definition.Name})
	}
	return slices.ContainsFunc(tool.Definitions(), builtInWrites) || slices.ContainsFunc(r.cfg.HostTools, hostWrites)
}

// subagentID returns the ID of the sub-agent that a call of the task tool starts. The ID includes the caller's turn,
// because some providers reuse call IDs from turn to turn.
func subagentID(callerID string, turn int, call model.ToolCall) string {
	return strings.TrimPrefix(fmt.Sprintf("%s/%d-%s", callerID, turn, call.ID), "/")
}

// delegate runs a sub-agent, or resumes the one that this call started in an earlier run.
func (r *run) delegate(ctx context.Context, call model.ToolCall) (tool.Result, error) {
	role, prompt, mistake := r.resolve(call)
	if mistake != "" {
		return tool.Refuse("%s", mistake), nil
	}
	sub, err := r.team.newRun(subagentID(r.id, r.conv.turn, call), role, r.model)
	if err != nil {
		return tool.Result{}, err
	}
	started := time.Now()
	if len(sub.conv.messages) == 0 {
		if err := sub.startSubagent(ctx, call, prompt); err != nil {
			return tool.Result{}, err
		}
	}
	var outcome Outcome
	if sub.conv.failure == "" {
		outcome, err = sub.loop(ctx)
	}
	// A model error fails only this sub-agent. A rate limit is the exception: it ends the run, and the next
	// run resumes the sub-agent.
	if _, fromModel := errors.AsType[*modelError](err); fromModel && fault.Of(err).Kind != fault.RateLimited {
		outcome.Limit = untrusted.Sentence(err.Error())
		err = nil
	}
	if err != nil {
		return tool.Result{}, err
	}
	sub.finish(call, outcome.Limit, time.Since(started))
	if sub.conv.failure != "" {
		const report = "The sub-agent %s failed, and was not tried again: %s Any files that it changed stay changed."
		return tool.Refuse(report, role.name, sub.conv.failure), nil
	}
	_, err = r.fire(ctx, hook.Input{
		Event:            hook.Notification,
		NotificationType: "agent_completed",
		Message:          role.displayName + " has finished.",
	})
	return tool.Result{Content: paragraphs(outcome.Answer, sub.conv.overruled)}, err
}

func (r *run) identity(call model.ToolCall) event.Subagent {
	return event.Subagent{
		ToolCallID:       call.ID,
		AgentName:        r.role.name,
		AgentDisplayName: r.role.displayName,
		Model:            r.model.Name,
	}
}

func (r *run) hookInput(name string) hook.Input {
	return hook.Input{
		Event:            name,
		AgentID:          r.id,
		AgentName:        r.role.name,
		AgentDisplayName: r.role.displayName,
		AgentDescription: r.role.description,
	}
}

// startSubagent records a sub-agent's first event and its prompt, and fires the subagentStart hooks.
func (r *run) startSubagent(ctx context.Context, call model.ToolCall, prompt string) (err error) {
	r.record(event.SubagentStarted{Subagent: r.identity(call), AgentDescription: r.role.description})
	var out hook.Output
	if !r.role.quiet {
		out, err = r.fire(ctx, r.hookInput(hook.SubagentStart))
		if err != nil {
			return err
		}
	}
	r.record(event.UserMessage{Content: paragraphs(out.Context, prompt)})
	return nil
}

// finish records a sub-agent's last event, unless an earlier run has recorded it.
func (r *run) finish(call model.ToolCall, failure string, took time.Duration) {
	summary := r.conv.subagentSummary(r.identity(call), took)
	switch {
	case r.conv.ended:
	case failure != "":
		r.record(event.SubagentFailed{SubagentCompleted: summary, Error: failure})
	default:
		r.record(summary)
	}
}
