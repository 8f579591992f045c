// Package policy decides what the settings of an instance, an organization and a repository allow.
// It does no I/O. A lower level cannot undo what a higher one has set, and every decision carries its reason.
package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// The values of Level.Agent, Level.MCP and Level.Memory. An empty one leaves the choice to the other levels.
const (
	Enabled  = "enabled"
	Disabled = "disabled"
)

// Word returns Enabled or Disabled.
func Word(enabled bool) string {
	if enabled {
		return Enabled
	}
	return Disabled
}

// The values of Decision.From and Setting.From.
const (
	FromDefault      = "default"
	FromInstance     = "instance"
	FromOrganization = "organization"
	FromRepository   = "repository"
)

// Level is what one instance, organization or repository has set. Its JSON is an API and storage format.
type Level struct {
	Agent        string `json:"agent"`
	MCP          string `json:"mcp"`
	Memory       string `json:"memory"`
	RegistryOnly bool   `json:"registry_only"`
	// An empty RegistryURL is inherited from the level above. If no level sets it, Handoff's own catalogue is used.
	RegistryURL string `json:"registry_url"`
	// ManagedSettings is Copilot's managed-settings.json. It may also be a JSON string that holds the file's text,
	// because the file may have comments or a byte order mark, which are not valid JSON.
	ManagedSettings json.RawMessage `json:"managed_settings,omitempty"`
	FirewallLevel
}

// Validate names each field that is wrong, and says how.
func (l Level) Validate() error {
	var settingsErr error
	if err := parseManaged(l.ManagedSettings).problem(); err != nil {
		settingsErr = fmt.Errorf("managed_settings: %w", err)
	}
	return errors.Join(checkSwitch("agent", l.Agent), checkSwitch("mcp", l.MCP), checkRegistryURL(l.RegistryURL),
		checkSwitch("memory", l.Memory), settingsErr, l.checkSwitches())
}

func checkSwitch(field, value string) error {
	if value == "" || value == Enabled || value == Disabled {
		return nil
	}
	return fmt.Errorf("%s: must be %q, %q or empty, not %q", field, Enabled, Disabled, value)
}

func checkRegistryURL(address string) error {
	if address == "" {
		return nil
	}
	u, err := url.Parse(address)
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Hostname() == "" {
		return errors.New("registry_url: must be an address that starts with https:// or http://")
	}
	if u.User != nil || strings.ContainsAny(address, "?#") {
		return errors.New("registry_url: must have no user name, password, query or fragment")
	}
	return nil
}

// Stack is the three levels that apply to one repository.
type Stack struct{ Instance, Organization, Repository Level }

// Decision is a yes or no, with the sentence that explains it and the level that decided it.
type Decision struct {
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason"`
	From    string `json:"from"`
}

func allow(from, format string, args ...any) Decision {
	return Decision{Allowed: true, From: from, Reason: fmt.Sprintf(format, args...)}
}

func block(from, format string, args ...any) Decision {
	return Decision{From: from, Reason: fmt.Sprintf(format, args...)}
}

// namedLevel is a Level with its name, such as FromInstance, and with an inherited RegistryURL filled in.
type namedLevel struct {
	Level
	name string
}

// levels returns the levels, the highest first.
func (s Stack) levels() []namedLevel {
	levels := []namedLevel{
		{s.Instance, FromInstance},
		{s.Organization, FromOrganization},
		{s.Repository, FromRepository},
	}
	for i := 1; i < len(levels); i++ {
		if levels[i].RegistryURL == "" {
			levels[i].RegistryURL = levels[i-1].RegistryURL
		}
	}
	return levels
}

// Agent decides whether the agent may work. It is off until some level enables it, and any level can disable it.
func (s Stack) Agent() Decision {
	return s.anyCanDisable("The agent", func(l Level) string { return l.Agent },
		block(FromDefault, "The agent is off until the instance, the organization or the repository enables it."))
}

// MCP decides whether MCP servers may run, including the built-in ones. They may unless a level disables MCP.
func (s Stack) MCP() Decision {
	return s.anyCanDisable("MCP", func(l Level) string { return l.MCP }, allow(FromDefault, "MCP is on by default."))
}

// Memory decides whether tasks may propose facts and be given them. They may unless a level disables memory.
func (s Stack) Memory() Decision {
	return s.anyCanDisable("Memory", func(l Level) string { return l.Memory },
		allow(FromDefault, "Memory is on by default."))
}

// anyCanDisable decides a switch that any level can turn off. An unknown value counts as Disabled. If no level sets the
// switch, it returns decision.
func (s Stack) anyCanDisable(subject string, value func(Level) string, decision Decision) Decision {
	for _, level := range s.levels() {
		switch set := value(level.Level); {
		case set != "" && set != Enabled:
			return block(level.name, "%s is disabled by the %s's policy.", subject, level.name)
		case set == Enabled && decision.From == FromDefault:
			decision = allow(level.name, "%s is enabled by the %s's policy.", subject, level.name)
		}
	}
	return decision
}
