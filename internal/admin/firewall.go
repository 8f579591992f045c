package admin

import (
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/firewall"
)

const (
	allowlistField   = "custom_allowlist"
	maxFirewallRules = 500
)

// ruleComment matches a comment in an allowlist. Its # must start the line or follow a space, so that a URL with a
// fragment is refused instead of being cut short.
var ruleComment = lazyregexp.New(`(^|\s)#.*`)

// FirewallChange holds the parts of a policy.FirewallLevel to change. A nil field keeps its value.
type FirewallChange struct {
	Firewall, RecommendedAllowlist, RepositoryRules *string
	HoldToAllowlist                                 *bool
	// CustomAllowlist's entries may be pasted text: a rule to a line, with comments after a #.
	CustomAllowlist *[]string
}

// firewallEdit checks a change against the levels above its scope, and returns a function that applies it.
func (s *Repositories) firewallEdit(
	ctx context.Context, by store.User, scope store.Scope, change FirewallChange,
) (func(*policy.Level), error) {
	lineage := scope.Lineage()
	policies, err := s.Store.Policies(ctx, lineage...)
	if err != nil {
		return nil, err
	}
	var above policy.Stack
	if len(lineage) > 1 {
		above = settings.StackAt(policies, lineage[len(lineage)-2])
	}
	own := policies.Of(scope).FirewallLevel
	if scope.IsRepository() && change.RepositoryRules != nil && *change.RepositoryRules != "" {
		return nil, refuse.Input("repository_rules",
			"Whether a repository may add rules is set for its organization or the instance.")
	}
	if err := checkNotOverruled("firewall", own.Firewall, change.Firewall, above.Firewall()); err != nil {
		return nil, err
	}
	err = checkNotOverruled("recommended_allowlist",
		own.RecommendedAllowlist, change.RecommendedAllowlist, above.RecommendedAllowlist())
	if err != nil {
		return nil, err
	}
	var rules []string
	if change.CustomAllowlist != nil {
		rules, err = s.parseAllowlist(ctx, *change.CustomAllowlist)
		if err != nil {
			return nil, err
		}
	}
	adds := slices.ContainsFunc(rules, func(rule string) bool { return !slices.Contains(own.CustomAllowlist, rule) })
	if decision := above.RepositoryRules(); adds && scope.IsRepository() && !decision.Allowed {
		return nil, refuse.Input(allowlistField, "%s", decision.Reason)
	}
	return func(level *policy.Level) {
		change.applySwitches(level)
		if change.CustomAllowlist != nil {
			level.SetRules(rules, access.IsAdmin(by))
		}
	}, nil
}

func (c FirewallChange) applySwitches(level *policy.Level) {
	set(&level.Firewall, c.Firewall)
	set(&level.RecommendedAllowlist, c.RecommendedAllowlist)
	set(&level.RepositoryRules, c.RepositoryRules)
	set(&level.HoldToAllowlist, c.HoldToAllowlist)
}

// checkNotOverruled refuses to change a switch to a value that a level above would overrule.
func checkNotOverruled(field, current string, wanted *string, above policy.Decision) error {
	if wanted == nil || *wanted == "" || *wanted == current || !overrules(above, *wanted == policy.Enabled) {
		return nil
	}
	return refuse.Input(field, "%s It cannot be changed below that level.", above.Reason)
}

func overrules(above policy.Decision, enabled bool) bool {
	return above.From != policy.FromDefault && above.Allowed != enabled
}

// parseAllowlist returns each rule once, in its normal form.
func (s *Repositories) parseAllowlist(ctx context.Context, entries []string) (rules []string, err error) {
	text := strings.Join(entries, "\n")
	if len(text) > refuse.MaxDocumentBytes {
		return nil, refuse.TooLarge(allowlistField, "An allowlist")
	}
	mask, err := s.Settings.InstanceMasker(ctx)
	if err != nil {
		return nil, err
	}
	if mask(text) != text {
		return nil, refuse.SecretIn(allowlistField, "The allowlist")
	}
	for i, line := range strings.Split(untrusted.Visible(text), "\n") {
		line = strings.TrimSpace(ruleComment.ReplaceAllString(line, ""))
		if line == "" {
			continue
		}
		rule, err := firewall.ParseRule(line)
		switch {
		case len(line) > maxAddressBytes:
			return nil, refuse.Input(allowlistField,
				"The allowlist was not saved. Line %d has more than %d characters.", i+1, maxAddressBytes)
		case err != nil:
			return nil, refuse.Input(allowlistField, "The allowlist was not saved. Line %d: %v.", i+1, err)
		case slices.Contains(rules, rule.String()):
		case len(rules) == maxFirewallRules:
			return nil, refuse.Input(allowlistField, "An allowlist can have up to %d rules.", maxFirewallRules)
		default:
			rules = append(rules, rule.String())
		}
	}
	return rules, nil
}

// AddRules adds rules to a repository's allowlist. They come from the agent or from Copilot's settings, not from an
// admin, so they may reach public addresses only.
func (s *Repositories) AddRules(ctx context.Context, repo store.Repository, written []string) error {
	return s.addRules(ctx, repo, written, false)
}

// AllowBlocked adds the rule that a task's flag suggests. With private, which is for an instance admin to ask, the rule
// reaches private addresses too, even if someone else had added it. resume runs once the rule is in force.
func (s *Repositories) AllowBlocked(
	ctx context.Context, by store.User, repo store.Repository, rule string, private bool, resume func() error,
) error {
	if err := s.addRules(ctx, repo, []string{rule}, private && access.IsAdmin(by)); err != nil {
		return err
	}
	if err := resume(); err != nil {
		return err
	}
	return s.applyToTasks(ctx, by, repo.Scope())
}

func (s *Repositories) addRules(ctx context.Context, repo store.Repository, written []string, private bool) error {
	stack, err := s.Settings.Policy(ctx, repo)
	if err != nil {
		return err
	}
	if decision := stack.RepositoryRules(); !decision.Allowed {
		return refuse.Input("", "%s", decision.Reason)
	}
	added, err := s.parseAllowlist(ctx, written)
	if err != nil {
		return err
	}
	if len(withRules(stack.Repository.CustomAllowlist, added)) > maxFirewallRules {
		return refuse.Input("", "An allowlist can have up to %d rules.", maxFirewallRules)
	}
	return s.Store.ChangePolicy(ctx, repo.Scope(), func(level *policy.Level) {
		level.SetRules(withRules(level.CustomAllowlist, added), false)
		if private {
			level.AdminRules = withRules(level.AdminRules, added)
		}
	})
}

// withRules returns the list followed by those of the added rules that it lacks.
func withRules(list, added []string) []string {
	return slices.Concat(list,
		slices.DeleteFunc(slices.Clone(added), func(rule string) bool { return slices.Contains(list, rule) }))
}
