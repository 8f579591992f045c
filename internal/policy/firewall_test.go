package policy_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/handoff/handoff/internal/policy"
)

func drawRules(t *rapid.T) []string {
	return rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a.test", "b.test", "https://c.test/x/"}), rapid.ID).
		Draw(t, "rules")
}

func drawFirewall(t *rapid.T) (l policy.Level) {
	word := func() string { return pick(t, "word", "", "", policy.Enabled, policy.Disabled) }
	l.FirewallLevel = policy.FirewallLevel{
		Firewall:             word(),
		RecommendedAllowlist: word(),
		RepositoryRules:      word(),
		HoldToAllowlist:      rapid.Bool().Draw(t, "hold"),
	}
	l.SetRules(drawRules(t), rapid.Bool().Draw(t, "by admin"))
	return l
}

func TestARepositoryDecidesOnlyWhatIsLeftToIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		i := drawFirewall(t)
		o := drawFirewall(t)
		r := drawFirewall(t)
		above := policy.Stack{Instance: i, Organization: o}
		stack := policy.Stack{Instance: i, Organization: o, Repository: r}

		require.Equal(t, cmp.Or(i.Firewall, o.Firewall, r.Firewall) != policy.Disabled, stack.Firewall().Allowed)
		require.Equal(t,
			cmp.Or(i.RecommendedAllowlist, o.RecommendedAllowlist, r.RecommendedAllowlist) != policy.Disabled,
			stack.RecommendedAllowlist().Allowed)
		require.Equal(t, i.HoldToAllowlist || o.HoldToAllowlist || r.HoldToAllowlist, !stack.OpenForSetup().Allowed)
		require.Subset(t, stack.Rules(), above.Rules())
		own := len(r.CustomAllowlist)
		if i.RepositoryRules == policy.Disabled || o.RepositoryRules == policy.Disabled {
			own = 0
		}
		require.Len(t, stack.Rules(), len(i.CustomAllowlist)+len(o.CustomAllowlist)+own)
		for _, setting := range stack.EffectiveFirewall() {
			require.NotEmpty(t, setting.Reason)
			require.NotEmpty(t, setting.From)
		}
	})
}

func TestARuleReachesPrivateAddressesOnlyIfAnAdminAddedIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var level policy.Level
		addedByAdmin := map[string]bool{}
		for range 5 {
			rules := drawRules(t)
			byAdmin := rapid.Bool().Draw(t, "by admin")
			for _, rule := range rules {
				if !slices.Contains(level.CustomAllowlist, rule) {
					addedByAdmin[rule] = byAdmin
				}
			}
			level.SetRules(rules, byAdmin)
			for _, rule := range (policy.Stack{Repository: level}).Rules() {
				require.Equal(t, addedByAdmin[rule.Text], rule.ByAdmin, rule.Text)
			}
		}
	})
}
