package sdkserver

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/secret"
)

// limits are the settings that restrict a session. They are stored in the log, so that resuming without them does not
// lift the restrictions. A nil list means that the client gave none.
type limits struct {
	CustomAgents       []agent.CustomAgent `json:"customAgents"`
	AvailableTools     []string            `json:"availableTools"`
	ExcludedTools      []string            `json:"excludedTools"`
	ExcludedFromMain   []string            `json:"excludedFromMain"`
	DisabledSkills     []string            `json:"disabledSkills"`
	DisabledMCPServers []string            `json:"disabledMcpServers"`
	// Hooks and servers can hold keys, so only the names of the agents that had them are stored.
	WithHooks   []string `json:"withHooks"`
	WithServers []string `json:"withServers"`
	// Overrides names the client's tools that would be taken for built-in tools if the client did not
	// define them again.
	Overrides []string `json:"standIns"`
}

func (limits) EventType() string { return "session.limits" }

func (s settings) limits() limits {
	o := s.options
	l := limits{
		CustomAgents:       slices.Clone(o.CustomAgents),
		AvailableTools:     o.AvailableTools,
		ExcludedTools:      o.ExcludedTools,
		ExcludedFromMain:   o.DefaultAgent.ExcludedTools,
		DisabledSkills:     o.DisabledSkills,
		DisabledMCPServers: s.DisabledMCPServers,
	}
	for i, a := range l.CustomAgents {
		if len(a.Hooks) > 0 {
			l.WithHooks = append(l.WithHooks, a.Name)
		}
		if len(a.MCPServers) > 0 {
			l.WithServers = append(l.WithServers, a.Name)
		}
		l.CustomAgents[i].Hooks = nil
		l.CustomAgents[i].MCPServers = nil
	}
	for _, t := range s.Tools {
		filter, _ := repoconfig.ParseTools([]string{t.Name})
		if slices.ContainsFunc(repoconfig.ToolFilter{}.Names(), filter.Allows) {
			l.Overrides = append(l.Overrides, t.Name)
		}
	}
	return l
}

// inheritLimits fills in the limits that a resume request leaves out. It returns the names of the agents that lose
// their MCP servers, which are not stored.
func (s *settings) inheritLimits(past limits) (withoutServers []string, _ error) {
	if s.Tools == nil && len(past.Overrides) > 0 {
		return nil, fmt.Errorf("tools: give them again, or built-in tools would take the place of %s",
			strings.Join(past.Overrides, ", "))
	}
	o := &s.options
	if o.CustomAgents == nil {
		if len(past.WithHooks) > 0 {
			return nil, fmt.Errorf("customAgents: give them again, since the hooks of %s are not stored",
				strings.Join(past.WithHooks, ", "))
		}
		o.CustomAgents = past.CustomAgents
		withoutServers = past.WithServers
	}
	inherit := func(given *[]string, stored []string) {
		if *given == nil {
			*given = stored
		}
	}
	inherit(&o.AvailableTools, past.AvailableTools)
	inherit(&o.ExcludedTools, past.ExcludedTools)
	inherit(&o.DefaultAgent.ExcludedTools, past.ExcludedFromMain)
	inherit(&o.DisabledSkills, past.DisabledSkills)
	inherit(&s.DisabledMCPServers, past.DisabledMCPServers)
	return withoutServers, nil
}

// recordLimits stores the session's limits, if they differ from those that the log already has.
func (s *session) recordLimits(past limits) {
	current, _ := s.current()
	now := current.limits()
	if !reflect.DeepEqual(now, past) {
		e := event.New(now)
		e.Data = secret.MaskJSON(e.Data, s.mask)
		s.log.Record(e)
	}
}
