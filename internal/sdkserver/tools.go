package sdkserver

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/repoconfig"
)

// clientTool is a tool that runs in the client's program.
type clientTool struct {
	Name, Description                                string
	Parameters                                       json.RawMessage
	OverridesBuiltInTool, SkipPermission, IsTerminal bool
}

// toolName matches the names that every provider accepts.
var toolName = lazyregexp.New(`^[\w-]{1,64}$`)

func (s *session) hostTools(tools []clientTool) (hosts []agent.HostTool, _ error) {
	for i, t := range tools {
		switch {
		case !toolName.MatchString(t.Name):
			return nil, fmt.Errorf("tools: the name %q must be 1 to 64 letters, digits, underscores and hyphens",
				t.Name)
		case slices.ContainsFunc(tools[:i], func(other clientTool) bool { return other.Name == t.Name }):
			return nil, fmt.Errorf("tools: two are named %q", t.Name)
		case slices.Contains(repoconfig.ToolFilter{}.Names(), t.Name) && !t.OverridesBuiltInTool:
			return nil, fmt.Errorf("tools: %q is a built-in tool; set overridesBuiltInTool to replace it", t.Name)
		case t.IsTerminal:
			return nil, fmt.Errorf("tools: %q has isTerminal, which is not supported by Handoff", t.Name)
		}
		if len(t.Parameters) == 0 || string(t.Parameters) == "null" {
			t.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		hosts = append(hosts, agent.HostTool{
			Definition: tool.Definition{Name: t.Name, Description: t.Description, Schema: t.Parameters},
			Run:        s.runClientTool, Shared: true, Replaces: t.OverridesBuiltInTool,
		})
	}
	return hosts, nil
}

func (s *session) runClientTool(ctx context.Context, call model.ToolCall) (tool.Result, error) {
	id, result, err := s.results.await(ctx, func(id string) {
		s.log.stream(toolRequested{
			RequestID:  id,
			SessionID:  s.id,
			ToolCallID: call.ID,
			ToolName:   call.Name,
			Arguments:  call.Arguments,
		})
	})
	s.log.stream(toolCompleted{RequestID: id}) // After an abort, this cancels the client's handler.
	return tool.Result(result), err
}

// toolResult is the result of a client's tool. The client sends either a string or an object with more detail.
type toolResult tool.Result

// UnmarshalJSON reads either form.
func (r *toolResult) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &r.Content) == nil {
		return nil
	}
	var detailed struct {
		TextResultForLlm, ResultType, Error string
		BinaryResultsForLlm                 []struct{ Data string }
	}
	if err := json.Unmarshal(data, &detailed); err != nil {
		*r = toolResult(tool.Refuse("The tool's result is neither text nor a result object."))
		return nil //nolint:nilerr // The call must still end.
	}
	r.Content = cmp.Or(detailed.TextResultForLlm, detailed.Error)
	r.Failed = detailed.ResultType != "success" && detailed.ResultType+detailed.Error != ""
	for _, binary := range detailed.BinaryResultsForLlm {
		data, _ := base64.StdEncoding.DecodeString(binary.Data) // The agent says why it leaves out what is no image.
		r.Images = append(r.Images, tool.Image{Data: data})
	}
	return nil
}

func (s *session) resolveTool(params struct {
	RequestID, Error string
	Result           toolResult
}) (any, error) {
	if params.Error != "" {
		// As in Copilot, the model is not given the error. An exception's text is not written for the
		// model, and may hold secrets.
		params.Result = toolResult(tool.Refuse("The tool failed with an error."))
		s.warn("tool", "A tool of the client's failed: "+params.Error)
	}
	return s.results.resolve(params.RequestID, params.Result), nil
}
