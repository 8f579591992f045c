package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/mcp"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
)

// The tools that the loop itself provides.
const (
	taskTool     = "task"
	skillTool    = "skill"
	askUserTool  = "ask_user"
	completeTool = "task_complete"
)

// agentTool is a tool that an agent has. If both run and server are nil, the Executor runs it.
type agentTool struct {
	tool.Definition
	id     ToolID
	server *mcp.Server
	final  bool
	run    func(context.Context, model.ToolCall) (tool.Result, error)
}

// toolset is the tools of one agent.
type toolset struct {
	// offered is the list that is sent to the model. Its order never changes, for the sake of the prompt cache.
	offered []model.Tool
	byName  map[string]agentTool
	// limit is how many tools the model takes, or zero for any number.
	limit int
}

func (s toolset) isFull() bool { return s.limit > 0 && len(s.offered) >= s.limit }

// offeredAfter returns the tools to send with the messages. Each tool that load_tools added names that call.
func (s toolset) offeredAfter(messages []model.Message) []model.Tool {
	loadedBy := map[string]string{}
	for i, m := range messages {
		for j, call := range m.Calls {
			var args struct{ Server string }
			if call.Name == loadTool && decode(call, &args) && !messages[i+1+j].Failed {
				loadedBy[args.Server] = cmp.Or(loadedBy[args.Server], call.ID)
			}
		}
	}
	offered := slices.Clone(s.offered)
	for i, t := range offered {
		if server := s.byName[t.Name].server; server != nil {
			offered[i].LoadedBy = loadedBy[server.Name]
		}
	}
	return offered
}

func (s toolset) names() []string { return slices.Sorted(maps.Keys(s.byName)) }

func (s *toolset) add(t agentTool) {
	s.byName[t.Name] = t
	s.offered = append(s.offered, model.Tool{Name: t.Name, Description: t.Description, Schema: t.Schema})
}

func builtInID(name string) ToolID { return ToolID{Source: BuiltIn, Name: name} }

func isBuiltIn(name string) bool {
	return slices.ContainsFunc(tool.Definitions(), func(d tool.Definition) bool { return d.Name == name })
}

// offers reports whether an agent in the role may use a tool.
func (c *Config) offers(role role, id ToolID) bool {
	return role.scope(id) && (c.Offer == nil || c.Offer(id))
}

// OffersMain reports whether the profile and the filters let the main agent use a built-in or unshared host tool.
func (c *Config) OffersMain(name string) bool {
	id := builtInID(name)
	if c.Profile != nil {
		return c.offers(customRole(*c.Profile), id)
	}
	return (c.Offer == nil || c.Offer(id)) && (c.OfferMain == nil || c.OfferMain(id))
}

// chooseTools builds the agent's toolset. The tools of MCP servers are added later, when the servers start.
func (r *run) chooseTools() (toolset, error) {
	var candidates []agentTool
	for _, definition := range tool.Definitions() {
		if definition.Name != tool.ApplyPatch || r.getsPatchTool() {
			candidates = append(candidates, agentTool{Definition: definition})
		}
	}
	candidates = slices.Concat(candidates, r.delegationTool(), r.skillLoader(), r.servers.serverLoader())
	if r.isMain() {
		candidates = append(candidates, r.mainTools()...)
	}
	for _, host := range r.cfg.HostTools {
		name := host.Definition.Name
		if host.Replaces {
			candidates = slices.DeleteFunc(candidates, func(t agentTool) bool { return t.Name == name })
		}
		if host.Shared {
			candidates = append(candidates,
				agentTool{Definition: host.Definition, run: host.Run, id: ToolID{Source: Custom, Name: name}})
		} else if r.isMain() && host.Needed == nil {
			candidates = append(candidates, agentTool{Definition: host.Definition, run: host.Run, final: host.Final})
		}
	}
	set := toolset{byName: map[string]agentTool{}, limit: r.model.MaxTools}
	for _, t := range candidates {
		if _, taken := set.byName[t.Name]; taken {
			return set, fault.Permanent("", "two tools are named %q", t.Name)
		}
		// task_complete and load_tools bypass the filters. The first only ends autopilot, and each tool that the second
		// loads is filtered separately.
		t.id = cmp.Or(t.id, builtInID(t.Name))
		if r.cfg.offers(r.role, t.id) || t.final || t.Name == completeTool || t.Name == loadTool {
			set.add(t)
		}
	}
	return set, nil
}

// addNeededTools offers the main agent the host tools that have become needed.
func (r *run) addNeededTools(ctx context.Context) error {
	for _, host := range r.cfg.HostTools {
		name := host.Definition.Name
		if _, has := r.tools.byName[name]; has || host.Needed == nil || !r.isMain() || r.tools.isFull() {
			continue
		}
		needed, err := host.Needed(ctx)
		if err != nil {
			return fmt.Errorf("deciding whether to offer %s: %w", name, err)
		}
		if needed {
			r.tools.add(agentTool{Definition: host.Definition, run: host.Run, id: builtInID(name)})
		}
	}
	return nil
}

// writes reports whether a call must run alone, because it may change the work tree.
func (r *run) writes(call model.ToolCall) bool {
	t, known := r.tools.byName[call.Name]
	if known && call.Name == taskTool {
		return r.delegationWrites(call)
	}
	return known && !t.ReadOnly
}

// decode parses a call's arguments and reports whether they were valid. Invalid arguments are the model's mistake, not
// an error that ends the run.
func decode(call model.ToolCall, arguments any) bool {
	return json.Unmarshal(call.Arguments, arguments) == nil
}

// mainTools returns the tools that only the main agent has: ask_user and task_complete.
func (r *run) mainTools() (tools []agentTool) {
	if r.cfg.Ask != nil {
		tools = append(tools, agentTool{Definition: tool.Definition{
			Name: askUserTool,
			Description: "Ask a person, and wait for the answer, which can take hours. " +
				"Only for what you cannot find out or reasonably decide.",
			Schema: json.RawMessage(`{"type":"object","required":["question"],"properties":{
				"question":{"type":"string"},
				"choices":{"type":"array","items":{"type":"string"}}}}`),
			ReadOnly: true,
		}, run: r.askUser})
	}
	if r.cfg.Autopilot {
		tools = append(tools, agentTool{Definition: tool.Definition{
			Name:        completeTool,
			Description: "End your work, when the task is done or you are blocked. The summary is your final message.",
			Schema: json.RawMessage(`{"type":"object","required":["summary"],` +
				`"properties":{"summary":{"type":"string"}}}`),
			ReadOnly: true,
		}, run: r.completeTask})
	}
	return tools
}

const (
	maxQuestionBytes = 8 << 10
	maxChoices       = 10
)

func (r *run) askUser(ctx context.Context, call model.ToolCall) (tool.Result, error) {
	var args struct {
		Question string
		Choices  []string
	}
	if !decode(call, &args) || strings.TrimSpace(args.Question) == "" ||
		len(call.Arguments) > maxQuestionBytes || len(args.Choices) > maxChoices {
		return tool.Refuse("Give a short question as a string, and at most %d choices as strings.", maxChoices), nil
	}
	question := event.Question{ID: r.requestID(call), ToolCallID: call.ID, Text: args.Question, Choices: args.Choices}
	answer, err := r.askPerson(ctx, call, question, "elicitation_dialog", event.InputRequested{
		RequestID:  question.ID,
		ToolCallID: call.ID,
		Question:   args.Question,
		Choices:    args.Choices,
	})
	if err != nil {
		return tool.Result{}, err
	}
	r.record(event.InputCompleted{RequestID: question.ID, ToolCallID: call.ID, Answer: answer.Text, By: answer.By})
	return tool.Result{Content: "The user answered: " + answer.Text}, nil
}

func (r *run) completeTask(_ context.Context, call model.ToolCall) (tool.Result, error) {
	var done event.TaskComplete
	if !decode(call, &done) {
		return tool.Refuse("The summary must be a string."), nil
	}
	r.record(done)
	return tool.Result{Content: "Noted."}, nil
}
