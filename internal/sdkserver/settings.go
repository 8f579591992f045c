package sdkserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/local"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/secret"
)

// settings is what a client asks for when it opens a session. It can hold keys, so only the fields in
// limits are stored.
type settings struct {
	SessionID, Name, ClientName string
	WorkingDirectory            string
	AdditionalDirectories       []string
	DisableResume               bool

	Model           string
	ReasoningEffort string
	AllowedModels   []string
	Provider        json.RawMessage
	// GitHubToken is not used. It is read only so that it can be masked.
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

// sessionID matches a valid ID. An ID must be safe to use as a file name.
var sessionID = lazyregexp.New(`^\w[\w.:@-]{0,199}$`)

func parseSettings(raw json.RawMessage) (s settings, err error) {
	s.hints, err = decodeFields(raw, &s, agent.OptionNames...)
	if err != nil {
		return s, err
	}
	switch {
	case s.SessionID != "" && !sessionID.MatchString(s.SessionID):
		return s, errors.New("sessionId must be up to 200 letters, digits and _ . : @ -, " +
			"and start with a letter or a digit")
	case !slices.Contains([]string{"", "manual", allowAll}, s.PermissionMode):
		return s, fmt.Errorf("permissionMode %q is not supported by Handoff; use manual or %s", s.PermissionMode,
			allowAll)
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(raw, &fields) // decodeFields has already parsed raw as an object.
	maps.DeleteFunc(fields,
		func(name string, _ json.RawMessage) bool { return !slices.Contains(agent.OptionNames, name) })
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

// secrets returns the credentials in the settings, and in the repository's MCP servers that the settings switch on.
func (s settings) secrets(all *repoconfig.Config) []string {
	repo := s.discovered(all)
	servers := slices.Concat(s.options.Servers(), repo.MCPServers)
	for _, profile := range repo.Profiles {
		servers = append(servers, profile.MCPServers...)
	}
	return append(local.ServerSecrets(literalIfGiven(servers)), secret.Likely(s.GitHubToken)...)
}

// literalIfGiven turns off variable expansion for the servers that the client defined, because the SDKs send final
// values (envValueMode "direct").
func literalIfGiven(servers []repoconfig.MCPServer) []repoconfig.MCPServer {
	for i := range servers {
		servers[i].Literal = agent.FromOptions(servers[i])
	}
	return servers
}
