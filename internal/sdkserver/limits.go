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

// limits are the settings that a resumed session keeps, since it could do more without them. A nil list was not given.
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
	// StandIns are the client's tools whose names would otherwise mean built-in ones.
	StandIns []string `json:"standIns"`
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
		l.CustomAgents[i].Hooks, l.CustomAgents[i].MCPServers = nil, nil
	}
	for _, t := range s.Tools {
		if filter, _ := repoconfig.ParseTools([]string{t.Name}); slices.ContainsFunc(
			repoconfig.ToolFilter{}.Names(), filter.Allows,
		) {
			l.StandIns = append(l.StandIns, t.Name)
		}
	}
	return l
}

// keep fills in the limits that a request to resume leaves out. It returns the agents that lose their MCP servers.
func (s *settings) keep(past limits) (withoutServers []string, _ error) {
	if s.Tools == nil && len(past.StandIns) > 0 {
		return nil, fmt.Errorf("tools: give them again, or built-in tools would take the place of %s",
			strings.Join(past.StandIns, ", "))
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
	for given, stored := range map[*[]string][]string{
		&o.AvailableTools: past.AvailableTools, &o.ExcludedTools: past.ExcludedTools, &o.DefaultAgent.ExcludedTools: past.ExcludedFromMain,
		&o.DisabledSkills: past.DisabledSkills, &s.DisabledMCPServers: past.DisabledMCPServers,
	} {
		if *given == nil {
			*given = stored
		}
	}
	return withoutServers, nil
}

func (s *session) recordLimits(past limits) {
	if now := s.settings.limits(); !reflect.DeepEqual(now, past) {
		e := event.New(now)
		e.Data = secret.MaskJSON(e.Data, s.mask)
		s.log.Record(e)
	}
}
