package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
)

// sessionFile stands for a file's name in what came from Options.
const sessionFile = "session"

// Options is the agent configuration of the Copilot SDKs, which the task API takes too.
type Options struct {
	CustomAgents []CustomAgent `json:"customAgents"`
	// Agent names the main agent: one of CustomAgents, or a profile of the repository's.
	Agent            string   `json:"agent"`
	SkillDirectories []string `json:"skillDirectories"`
	DisabledSkills   []string `json:"disabledSkills"`
	// AvailableTools is nil for all tools. ExcludedTools wins over it.
	AvailableTools []string `json:"availableTools"`
	ExcludedTools  []string `json:"excludedTools"`
	DefaultAgent   struct {
		ExcludedTools []string `json:"excludedTools"`
	} `json:"defaultAgent"`
	MCPServers    map[string]any `json:"mcpServers"`
	SystemMessage SystemMessage  `json:"systemMessage"`
}

// OptionNames are the JSON fields of Options.
var OptionNames = []string{
	"customAgents", "agent", "skillDirectories", "disabledSkills", "availableTools", "excludedTools", "defaultAgent",
	"mcpServers", "systemMessage",
}

// CustomAgent is a profile that is given with the session.
type CustomAgent struct {
	Name        string `json:"name"`
	DisplayName string `json:"displayName"`
	Description string `json:"description"`
	Prompt      string `json:"prompt"`
	// Tools is nil for all of them.
	Tools      []string       `json:"tools"`
	MCPServers map[string]any `json:"mcpServers"`
	Infer      *bool          `json:"infer"`
	Skills     []string       `json:"skills"`
	Model      string         `json:"model"`
	// ModelPolicy is "preferred" unless it is "required".
	ModelPolicy     string `json:"modelPolicy"`
	ReasoningEffort string `json:"reasoningEffort"`
	// Hooks is what a hook file has under "hooks".
	Hooks map[string][]json.RawMessage `json:"hooks"`
}

// RequiresModel reports whether the agent may use no model but its own.
func (a CustomAgent) RequiresModel() bool { return a.ModelPolicy == "required" }

// ParseOptions reads and validates a JSON object. A field that it does not know might have been meant to
// restrict the agent, so it is an error.
func ParseOptions(raw json.RawMessage) (Options, error) {
	var o Options
	if len(bytes.TrimSpace(raw)) == 0 {
		return o, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&o); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return Options{}, fmt.Errorf("%s cannot be a JSON %s", cmp.Or(wrong.Field, "the agent configuration"),
				wrong.Value)
		}
		return Options{}, fmt.Errorf("the agent configuration is not supported: %s",
			strings.TrimPrefix(err.Error(), "json: "))
	}
	return o, o.validate()
}

func (o Options) validate() error {
	for i, a := range o.CustomAgents {
		_, err := a.profile(nil)
		if slices.ContainsFunc(
			o.CustomAgents[:i], func(other CustomAgent) bool { return strings.EqualFold(other.Name, a.Name) },
		) {
			err = fmt.Errorf("name: another agent is called %q", a.Name)
		}
		if err == nil {
			_, err = a.hooks()
		}
		if err != nil {
			return fmt.Errorf("customAgents[%d].%w", i, err)
		}
	}
	if slices.Contains(o.SkillDirectories, "") {
		return errors.New("skillDirectories: an entry is empty")
	}
	_, badServer := sessionServers(o.MCPServers)
	return cmp.Or(
		checkToolList("availableTools", o.AvailableTools),
		checkToolList("excludedTools", o.ExcludedTools),
		checkToolList("defaultAgent.excludedTools", o.DefaultAgent.ExcludedTools),
		badServer,
		o.SystemMessage.validate(),
	)
}

// profile converts the agent. An error starts with the field at fault.
func (a CustomAgent) profile(hosts []HostTool) (p repoconfig.Profile, err error) {
	switch {
	case strings.TrimSpace(a.Name) == "":
		return p, errors.New("name is required")
	case strings.TrimSpace(a.Prompt) == "":
		return p, errors.New("prompt is required")
	case !slices.Contains([]string{"", "preferred", "required"}, a.ModelPolicy):
		return p, errors.New("modelPolicy must be preferred or required")
	case a.RequiresModel() && a.Model == "":
		return p, errors.New("model is missing, though modelPolicy requires it")
	}
	p = repoconfig.Profile{
		ID:            a.Name,
		Name:          cmp.Or(a.DisplayName, a.Name),
		Description:   cmp.Or(a.Description, a.DisplayName, a.Name),
		Prompt:        a.Prompt,
		File:          sessionFile,
		Level:         sessionFile,
		Skills:        a.Skills,
		Infer:         a.Infer == nil || *a.Infer,
		UserInvocable: true,
	}
	if a.Model != "" {
		p.Models = []string{a.Model}
	}
	p.Tools = repoconfig.ParseToolsBeside(a.Tools, func(name string) bool { return isHostTool(hosts, name) })
	p.MCPServers, err = sessionServers(a.MCPServers)
	return p, err
}

func (a CustomAgent) hooks() ([]repoconfig.Hook, error) {
	if len(a.Hooks) == 0 {
		return nil, nil
	}
	events, err := json.Marshal(a.Hooks)
	if err != nil {
		return nil, fmt.Errorf("hooks: %w", err)
	}
	return repoconfig.ParseHooks(events, "hooks")
}

// Servers returns the MCP servers of valid options, with those of their agents.
func (o Options) Servers() []repoconfig.MCPServer {
	all, _ := sessionServers(o.MCPServers)
	for _, a := range o.CustomAgents {
		own, _ := sessionServers(a.MCPServers)
		all = append(all, own...)
	}
	return all
}

// FromOptions reports whether a server came from Options, and not from a file.
func FromOptions(server repoconfig.MCPServer) bool { return server.File == sessionFile }

func sessionServers(settings map[string]any) ([]repoconfig.MCPServer, error) {
	servers, problems := repoconfig.ParseMCPMap(sessionFile, settings)
	for _, problem := range problems {
		if problem.Severity == repoconfig.Error {
			return nil, fmt.Errorf("mcpServers: %s. %s", problem.Message, problem.Fix)
		}
	}
	return servers, nil
}
