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

// sessionFile is the file name given to profiles and servers that come from Options rather than from a file.
const sessionFile = "session"

// Options is the agent configuration of the Copilot SDKs, which the task API takes too.
type Options struct {
	CustomAgents []CustomAgent `json:"customAgents"`
	// Agent names the main agent: one of CustomAgents, or a profile of the repository's.
	Agent            string   `json:"agent"`
	SkillDirectories []string `json:"skillDirectories"`
	DisabledSkills   []string `json:"disabledSkills"`
	// AvailableTools lists the allowed tools, and nil allows all. A tool in ExcludedTools is excluded even
	// if it is listed.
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
	// Tools lists the agent's tools, and nil allows all.
	Tools      []string       `json:"tools"`
	MCPServers map[string]any `json:"mcpServers"`
	Infer      *bool          `json:"infer"`
	Skills     []string       `json:"skills"`
	Model      string         `json:"model"`
	// ModelPolicy is "preferred", which is the default, or "required".
	ModelPolicy     string `json:"modelPolicy"`
	ReasoningEffort string `json:"reasoningEffort"`
	// Hooks has the same format as the "hooks" field of a hook file.
	Hooks map[string][]json.RawMessage `json:"hooks"`
}

// RequiresModel reports whether the agent may use no model but its own.
func (a CustomAgent) RequiresModel() bool { return a.ModelPolicy == "required" }

// ParseOptions reads and validates a JSON object. An unknown field is an error, because it might have been
// meant to restrict the agent.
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
		if err := a.validate(o.CustomAgents[:i]); err != nil {
			return fmt.Errorf("customAgents[%d].%w", i, err)
		}
	}
	if slices.Contains(o.SkillDirectories, "") {
		return errors.New("skillDirectories: an entry is empty")
	}
	if err := checkToolList("availableTools", o.AvailableTools); err != nil {
		return err
	}
	if err := checkToolList("excludedTools", o.ExcludedTools); err != nil {
		return err
	}
	if err := checkToolList("defaultAgent.excludedTools", o.DefaultAgent.ExcludedTools); err != nil {
		return err
	}
	if _, err := sessionServers(o.MCPServers); err != nil {
		return err
	}
	return o.SystemMessage.validate()
}

// validate checks the agent, given those that are listed before it.
func (a CustomAgent) validate(earlier []CustomAgent) error {
	if slices.ContainsFunc(earlier, func(other CustomAgent) bool { return strings.EqualFold(other.Name, a.Name) }) {
		return fmt.Errorf("name: another agent is called %q", a.Name)
	}
	if _, err := a.profile(nil); err != nil {
		return err
	}
	_, err := a.hooks()
	return err
}

// profile converts the agent to a profile. An error's text starts with the name of the invalid field.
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
	p.Tools = repoconfig.ParseToolsWithClientTools(a.Tools, func(name string) bool { return isHostTool(hosts, name) })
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

// Servers returns the options' MCP servers, including those of custom agents. The options must be valid.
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
