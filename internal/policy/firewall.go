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
	// Firewall and RecommendedAllowlist, when empty, let the levels below decide.
	Firewall             string `json:"firewall"`
	RecommendedAllowlist string `json:"recommended_allowlist"`
	// RepositoryRules, when disabled above a repository, sets its CustomAllowlist aside.
	RepositoryRules string `json:"repository_rules"`
	// HoldToAllowlist takes the public hosts away from setup steps, remote MCP servers and those with secrets.
	HoldToAllowlist bool     `json:"hold_to_allowlist"`
	CustomAllowlist []string `json:"custom_allowlist"`
	// AdminRules are those of CustomAllowlist that an instance admin stored.
	AdminRules []string `json:"admin_rules"`
}

func (l FirewallLevel) checkSwitches() error {
	return errors.Join(checkSwitch("firewall", l.Firewall),
		checkSwitch("recommended_allowlist", l.RecommendedAllowlist),
		checkSwitch("repository_rules", l.RepositoryRules))
}

// SetRules replaces the list. A rule that stays keeps its standing, so that an admin who saves
// the list does not vouch for what someone else has put there.
func (l *FirewallLevel) SetRules(rules []string, byAdmin bool) {
	var vouched []string
	for _, rule := range rules {
		if slices.Contains(l.AdminRules, rule) || byAdmin && !slices.Contains(l.CustomAllowlist, rule) {
			vouched = append(vouched, rule)
		}
	}
	l.CustomAllowlist = rules
	l.AdminRules = vouched
}

// Rule is a custom rule in force.
type Rule struct {
	Text, From string
	// ByAdmin lets it reach private and loopback addresses.
	ByAdmin bool
}

// Firewall is on unless the highest level with a word on it disables it.
func (s Stack) Firewall() Decision {
	return s.decidedAbove("The firewall", func(l Level) string { return l.Firewall })
}

// RecommendedAllowlist is decided as Firewall is.
func (s Stack) RecommendedAllowlist() Decision {
	return s.decidedAbove("The recommended allowlist", func(l Level) string { return l.RecommendedAllowlist })
}

func (s Stack) decidedAbove(subject string, value func(Level) string) Decision {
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

// RepositoryRules count unless the instance or the organization disables them.
func (s Stack) RepositoryRules() Decision {
	s.Repository = Level{}
	return s.switched("Adding rules to a repository", func(l Level) string { return l.RepositoryRules },
		allow(FromDefault, "A repository may add rules by default."))
}

// OpenForSetup decides whether setup steps, remote MCP servers and those with secrets reach any public host.
func (s Stack) OpenForSetup() Decision {
	const subject = "Setup steps, remote MCP servers and those with secrets"
	for _, level := range s.levels() {
		if level.HoldToAllowlist {
			return block(level.name, "%s are held to the allowlist by the %s's policy.", subject, level.name)
		}
	}
	return allow(FromDefault, "%s may reach any public host, on the record.", subject)
}

// Rules adds up the levels' custom allowlists, the highest first.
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

// EffectiveFirewall lists the firewall's settings, and each rule in force.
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
