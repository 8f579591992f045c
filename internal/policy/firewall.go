package policy

import (
	"errors"
	"slices"
)

// The values of Setting.Name that are about the firewall.
const (
	SettingFirewall        = "Firewall"
	SettingRecommended     = "Recommended allowlist"
	SettingRepositoryRules = "Repositories' own rules"
	SettingHold            = "Hold setup and MCP to the list"
	SettingRule            = "Custom rule"
)

// FirewallLevel is the part of a Level that says what a sandbox may reach.
type FirewallLevel struct {
	// If Firewall or RecommendedAllowlist is empty, the levels below decide it.
	Firewall             string `json:"firewall"`
	RecommendedAllowlist string `json:"recommended_allowlist"`
	// If the instance or the organization disables RepositoryRules, a repository's CustomAllowlist is ignored.
	RepositoryRules string `json:"repository_rules"`
	// HoldToAllowlist applies the allowlist to setup steps, remote MCP servers and MCP servers with secrets. Otherwise
	// those may reach any public host.
	HoldToAllowlist bool     `json:"hold_to_allowlist"`
	CustomAllowlist []string `json:"custom_allowlist"`
	// AdminRules are the entries of CustomAllowlist that an instance admin added.
	AdminRules []string `json:"admin_rules"`
}

func (l FirewallLevel) checkSwitches() error {
	return errors.Join(checkSwitch("firewall", l.Firewall),
		checkSwitch("recommended_allowlist", l.RecommendedAllowlist),
		checkSwitch("repository_rules", l.RepositoryRules))
}

// SetRules replaces CustomAllowlist. Only a rule that is new to the list can become an admin rule, so an admin who
// saves the list does not give that status to a rule that someone else added.
func (l *FirewallLevel) SetRules(rules []string, byAdmin bool) {
	var adminRules []string
	for _, rule := range rules {
		if slices.Contains(l.AdminRules, rule) || byAdmin && !slices.Contains(l.CustomAllowlist, rule) {
			adminRules = append(adminRules, rule)
		}
	}
	l.CustomAllowlist = rules
	l.AdminRules = adminRules
}

// Rule is a custom rule that is in effect.
type Rule struct {
	Text, From string
	// ByAdmin means that an instance admin added the rule, which lets it allow private and loopback addresses.
	ByAdmin bool
}

// Firewall decides whether the firewall is on. The highest level that sets it wins, and the default is on.
func (s Stack) Firewall() Decision {
	return s.highestWins("The firewall", func(l Level) string { return l.Firewall })
}

// RecommendedAllowlist decides whether the recommended allowlist applies, in the same way as Firewall.
func (s Stack) RecommendedAllowlist() Decision {
	return s.highestWins("The recommended allowlist", func(l Level) string { return l.RecommendedAllowlist })
}

// highestWins returns the decision of the highest level that sets a switch. The default is on.
func (s Stack) highestWins(subject string, value func(Level) string) Decision {
	for _, level := range s.levels() {
		switch value(level.Level) {
		case Enabled:
			return allow(level.name, "%s is enabled by the %s's policy.", subject, level.name)
		case Disabled:
			return block(level.name, "%s is disabled by the %s's policy.", subject, level.name)
		}
	}
	return allow(FromDefault, "%s is on by default.", subject)
}

// RepositoryRules decides whether a repository's own rules apply. They do unless the instance or the organization
// disables them.
func (s Stack) RepositoryRules() Decision {
	s.Repository = Level{}
	return s.anyCanDisable("Adding rules to a repository", func(l Level) string { return l.RepositoryRules },
		allow(FromDefault, "A repository may add rules by default."))
}

// OpenForSetup decides whether setup steps, remote MCP servers and MCP servers with secrets may reach any public host.
func (s Stack) OpenForSetup() Decision {
	const subject = "Setup steps, remote MCP servers and those with secrets"
	for _, level := range s.levels() {
		if level.HoldToAllowlist {
			return block(level.name, "%s are held to the allowlist by the %s's policy.", subject, level.name)
		}
	}
	return allow(FromDefault, "%s may reach any public host, on the record.", subject)
}

// Rules returns the custom rules of all levels, the highest level first.
func (s Stack) Rules() (rules []Rule) {
	for _, level := range s.levels() {
		if level.name == FromRepository && !s.RepositoryRules().Allowed {
			break
		}
		for _, text := range level.CustomAllowlist {
			rules = append(rules, Rule{text, level.name, slices.Contains(level.AdminRules, text)})
		}
	}
	return rules
}

// EffectiveFirewall lists the firewall's settings, and each rule that is in effect.
func (s Stack) EffectiveFirewall() []Setting {
	held := s.OpenForSetup()
	held.Allowed = !held.Allowed
	var rules []Setting
	for _, rule := range s.Rules() {
		reach := "It reaches public addresses only."
		if rule.ByAdmin {
			reach = "An admin of Handoff stored it, so it reaches private addresses too."
		}
		rules = append(rules, Setting{SettingRule, rule.Text, rule.From, reach})
	}
	return appendOr([]Setting{
		s.Firewall().setting(SettingFirewall), s.RecommendedAllowlist().setting(SettingRecommended),
		s.RepositoryRules().setting(SettingRepositoryRules), held.setting(SettingHold),
	}, rules, Setting{SettingRule, "none", FromDefault, "No level has a rule in force."})
}
