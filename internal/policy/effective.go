package policy

import "strings"

// The values of Setting.Name.
const (
	SettingAgent    = "Agent"
	SettingMCP      = "MCP"
	SettingMemory   = "Memory"
	SettingRegistry = "Registry only"
	SettingAllowed  = "Allowed MCP servers"
	SettingDenied   = "Denied MCP servers"
	SettingIgnored  = "Ignored keys"
)

// Setting is the value that a setting has in effect, with the level that it comes from.
type Setting struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	From   string `json:"from"`
	Reason string `json:"reason"`
}

// Effective lists every setting. A registry or a list appears once for each level that sets one, because all of them
// apply.
func (s Stack) Effective() []Setting {
	var registries, allowed, denied, ignored []Setting
	for _, level := range s.levels() {
		if level.RegistryOnly {
			registries = append(registries,
				Setting{SettingRegistry, level.registry(), level.name, level.registryRule() + "."})
		}
		lists := parseManaged(level.ManagedSettings)
		if lists.malformed != nil {
			allowed = append(allowed,
				Setting{SettingAllowed, entries(nil), level.name, malformedReason(level.name, lists.malformed)})
		}
		if lists.allowed != nil {
			allowed = append(allowed, Setting{SettingAllowed, entries(lists.allowed), level.name,
				"A server that is not built in must be in the " + level.name + "'s allow list."})
		}
		if len(lists.ignored) > 0 {
			ignored = append(ignored, Setting{SettingIgnored, strings.Join(lists.ignored, ", "), level.name,
				"Of the managed settings, Handoff applies only " + allowKey + " and " + denyKey + "."})
		}
		if len(lists.denied) > 0 {
			denied = append(denied, Setting{SettingDenied, entries(lists.denied), level.name,
				"The " + level.name + "'s deny list wins over every allow list."})
		}
	}
	settings := []Setting{s.Agent().setting(SettingAgent), s.MCP().setting(SettingMCP)}
	settings = appendOr(settings, registries,
		Setting{SettingRegistry, Disabled, FromDefault, "No level asks that servers be in a registry."})
	settings = appendOr(settings, allowed, Setting{SettingAllowed, "all", FromDefault, "No level has an allow list."})
	settings = appendOr(settings, denied, Setting{SettingDenied, "none", FromDefault, "No level denies a server."})
	settings = append(settings, ignored...)
	return append(settings, s.Memory().setting(SettingMemory))
}

func (d Decision) setting(name string) Setting {
	if d.Allowed {
		return Setting{name, Enabled, d.From, d.Reason}
	}
	return Setting{name, Disabled, d.From, d.Reason}
}

// appendOr appends set to settings, or fallback if set is empty.
func appendOr(settings, set []Setting, fallback Setting) []Setting {
	if len(set) == 0 {
		return append(settings, fallback)
	}
	return append(settings, set...)
}

func entries(list []matcher) string {
	if len(list) == 0 {
		return "built-in servers only"
	}
	shown := make([]string, len(list))
	for i, m := range list {
		shown[i] = m.String()
	}
	return strings.Join(shown, ", ")
}
