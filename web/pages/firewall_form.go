package pages

import (
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/web/internal/httpx"
)

func (h *tabHandlers) firewallTab(c *gin.Context, v *tabView) (any, error) {
	own, stack, err := h.repositories.Policy(c.Request.Context(), v.Scope)
	f := newForm(c, "firewall", url.Values{
		"firewall":              {own.Firewall},
		"recommended_allowlist": {own.RecommendedAllowlist},
		"repository_rules":      {own.RepositoryRules},
		"hold_to_allowlist":     {checked(own.HoldToAllowlist)},
		"custom_allowlist":      {strings.Join(own.CustomAllowlist, "\n")},
	})
	view := policyView{tabView: v, Effective: stack.EffectiveFirewall(), Level: levelOf(v.Scope)}
	unset := map[string]string{
		policy.FromInstance: "Let organizations decide", policy.FromOrganization: "Let repositories decide",
		policy.FromRepository: "Default (enabled)",
	}[view.Level]
	f.labels = map[string]map[string]string{}
	switches := map[string]policy.Decision{
		"firewall": stack.Firewall(), "recommended_allowlist": stack.RecommendedAllowlist(),
	}
	for name, inForce := range switches {
		f.choices[name] = []string{"", policy.Enabled, policy.Disabled}
		f.labels[name] = map[string]string{"": unset, policy.Enabled: "Enabled", policy.Disabled: "Disabled"}
		if inForce.From != policy.FromDefault && inForce.From != view.Level {
			f.fixed[name] = inForce.Reason
			f.values[name] = []string{policy.Word(inForce.Allowed)}
		}
	}
	f.choices["repository_rules"] = []string{"", policy.Disabled}
	f.labels["repository_rules"] = map[string]string{"": "Allowed", policy.Disabled: "Not allowed"}
	view.Form = v.restore(c, f)
	return view, err
}

func (h *tabHandlers) saveFirewall(c *gin.Context, v *tabView) error {
	// A browser does not send a field that a higher level has fixed, so that field keeps its stored value.
	return h.repositories.SetPolicy(c.Request.Context(), httpx.VisitorOf(c).User, v.Scope,
		admin.PolicyChange{FirewallChange: admin.FirewallChange{
			Firewall:             postedIfSent(c, "firewall"),
			RecommendedAllowlist: postedIfSent(c, "recommended_allowlist"),
			RepositoryRules:      postedIfSent(c, "repository_rules"),
			HoldToAllowlist:      new(c.PostForm("hold_to_allowlist") != ""),
			CustomAllowlist:      &[]string{c.PostForm("custom_allowlist")},
		}})
}
