package sdkserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent"
)

// settings is what a client asks of a session. None of it is stored, since it can hold keys.
type settings struct {
	SessionID, Name, ClientName string
	WorkingDirectory            string
	AdditionalDirectories       []string
	DisableResume               bool

	Model         string
	AllowedModels []string
	Provider      json.RawMessage
	// GitHubToken is only masked: Handoff has no use for it.
	GitHubToken string

	Tools              []clientTool
	DisabledMCPServers []string
	PermissionMode     string
	// These say which handlers the client has.
	Hooks, RequestUserInput bool

	Streaming                      bool
	IncludeSubAgentStreamingEvents *bool

	EnableConfigDiscovery, SkipCustomInstructions                     bool
	EnableFileHooks, EnableSkills, EnableOnDemandInstructionDiscovery *bool
	OrganizationCustomInstructions                                    string

	options agent.Options
	hints   []string
}

// sessionID is also a file's name.
var sessionID = regexp.MustCompile(`^\w[\w.:@-]{0,199}$`)

func parseSettings(raw json.RawMessage) (s settings, err error) {
	if s.hints, err = decodeFields(raw, &s, agent.OptionNames...); err != nil {
		return s, err
	}
	switch {
	case s.SessionID != "" && !sessionID.MatchString(s.SessionID):
		return s, errors.New("sessionId must be up to 200 letters, digits and _ . : @ -, and start with a letter or a digit")
	case !slices.Contains([]string{"", "manual", allowAll}, s.PermissionMode):
		return s, fmt.Errorf("permissionMode %q is not supported by Handoff; use manual or %s", s.PermissionMode, allowAll)
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(raw, &fields) // It has been read as an object once already.
	maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return !slices.Contains(agent.OptionNames, name) })
	shared, _ := json.Marshal(fields)
	s.options, err = agent.ParseOptions(shared)
	return s, err
}

func isFalse(option *bool) bool { return option != nil && !*option }

func (s settings) runsFileHooks() bool {
	if s.EnableFileHooks != nil {
		return *s.EnableFileHooks
	}
	return s.EnableConfigDiscovery
}

// serverSettings returns the MCP servers' variables and headers as NAME=value, to be judged like the environment.
func (s settings) serverSettings() (entries []string) {
	all := slices.Collect(maps.Values(s.options.MCPServers))
	for _, custom := range s.options.CustomAgents {
		all = slices.AppendSeq(all, maps.Values(custom.MCPServers))
	}
	asVariable := strings.NewReplacer("-", "_", "AUTHORIZATION", "TOKEN")
	for _, server := range all {
		server, _ := server.(object)
		for _, field := range []string{"env", "headers"} {
			values, _ := server[field].(object)
			for name, value := range values {
				entries = append(entries, asVariable.Replace(strings.ToUpper(name))+"="+strings.TrimPrefix(fmt.Sprint(value), "Bearer "))
			}
		}
	}
	return entries
}
