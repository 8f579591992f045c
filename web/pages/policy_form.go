package pages

import (
	"encoding/json"
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

type policyView struct {
	*tabView
	Form      *form
	Effective []policy.Setting
	// Level is the scope's level, spelled as in policy.Setting.From.
	Level, AgentHint string
}

// PageOf returns the address of this tab at a higher level, or "" if there is none that the visitor can open.
func (v policyView) PageOf(level string) string {
	higher := map[string]store.Scope{
		policy.FromInstance: store.Instance, policy.FromOrganization: v.Scope.Organization(),
	}
	scope, above := higher[level]
	if !above || level == v.Level || !v.ForAdmin {
		return ""
	}
	return pagesOf(scope) + v.Current
}

// levelOf returns a scope's level, spelled as in policy.Setting.From.
func levelOf(scope store.Scope) string {
	return []string{policy.FromInstance, policy.FromOrganization, policy.FromRepository}[len(scope.Lineage())-1]
}

func (h *tabHandlers) policyTab(c *gin.Context, v *tabView) (any, error) {
	own, stack, err := h.repositories.Policy(c.Request.Context(), v.Scope)
	managed := indent(own.ManagedSettings)
	_ = json.Unmarshal(own.ManagedSettings, &managed) // A file with comments is kept as a string.
	f := newForm(c, "policy", url.Values{
		"agent": {own.Agent}, "mcp": {own.MCP}, "registry_only": {checked(own.RegistryOnly)},
		"registry_url": {own.RegistryURL}, "managed_settings": {managed}, "memory": {own.Memory},
	})
	words := []string{"", policy.Enabled, policy.Disabled}
	labels := map[string]string{"": "Not set here", policy.Enabled: "Enabled", policy.Disabled: "Disabled"}
	f.choices["agent"] = words
	f.choices["mcp"] = words
	f.choices["memory"] = words
	f.labels = map[string]map[string]string{"agent": labels, "mcp": labels, "memory": labels}

	view := policyView{tabView: v, Form: v.restore(c, f), Effective: stack.Effective(), Level: levelOf(v.Scope)}
	switch {
	case v.Scope.IsRepository():
		view.AgentHint = "Disabled opts out, whatever the organization enables."
	case v.Scope != store.Instance:
		view.AgentHint = "Enabled covers every repository of " + string(v.Scope) +
			" that Handoff can push to, unless it opts out."
	default:
		view.AgentHint = "Enabled covers every repository that the machine user can push to. " +
			"Disabled switches all of them off."
	}
	return view, err
}

func (h *tabHandlers) savePolicy(c *gin.Context, v *tabView) error {
	return h.repositories.SetPolicy(c.Request.Context(), httpx.VisitorOf(c).User, v.Scope, admin.PolicyChange{
		Agent:           new(c.PostForm("agent")),
		MCP:             new(c.PostForm("mcp")),
		Memory:          new(c.PostForm("memory")),
		RegistryOnly:    new(c.PostForm("registry_only") != ""),
		RegistryURL:     new(c.PostForm("registry_url")),
		ManagedSettings: new(c.PostForm("managed_settings")),
	})
}
