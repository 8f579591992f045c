package web

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/store"
)

// tab is one page of a scope's settings. Its forms post to its own address, and name themselves in "do".
type tab struct {
	Path, Label string
	template    string
	// show returns the template's data. It is nil for a tab that is routed elsewhere.
	show func(*gin.Context, *tabView) (any, error)
	save func(*gin.Context, *tabView) error
}

func (s *server) tabsOf(level scopeRoute) []tab {
	policy := tab{"/policy", "Policy", "policy", s.policyTab, s.savePolicy}
	firewall := tab{"/firewall", "Firewall", "firewall", s.firewallTab, s.saveFirewall}
	values := tab{"/secrets", "Secrets and variables", "values", s.valuesTab, s.saveValue}
	budgets := tab{"/budgets", "Budgets", "budgets", s.budgetsTab, s.saveBudgets}
	switch level {
	case instanceRoute:
		return []tab{
			{Label: "General"}, policy, firewall, budgets,
			{"/orgs", "Organizations", "organizations", s.organizationsTab, s.openOrganization},
			{"/people", "People", "people", s.peopleTab, s.savePeople},
			{"/catalogue", "MCP catalogue", "catalogue", s.catalogueTab, s.saveCatalogue},
			{"/webhooks", "Notices", "endpoints", s.endpointsTab, s.saveEndpoint},
			{"/workers", "Workers", "workers", s.workersTab, nil},
			{"/audit", "Audit log", "audit", s.auditTab, s.verifyAudit},
		}
	case organizationRoute:
		return []tab{
			{"", "Repositories", "organization", s.organizationTab, s.takeInRepository},
			policy,
			firewall,
			values,
		}
	}
	return []tab{
		{"", "General", "repository", s.repositoryTab, s.saveRepository}, policy, firewall, values, budgets,
		{"/mcp", "MCP servers", "mcp", s.mcpTab, s.saveMCP},
		{"/registry", "MCP registry", "registry", s.registryTab, s.addFromRegistry},
		{"/environment", "Environment", "environment", s.environmentTab, s.saveEnvironment},
		{"/automations", "Automations", "automations", s.automationsTab, s.saveAutomation},
	}
}

// pagesOf is the address of a scope's first tab.
func pagesOf(scope store.Scope) string {
	switch {
	case scope.IsRepository():
		return settingsPath + "/repos/" + string(scope)
	case scope != store.Instance:
		return settingsPath + "/orgs/" + string(scope)
	}
	return settingsPath
}

// tabView is what every tab shows, and what became of the form that was sent to it.
type tabView struct {
	Scope         store.Scope
	Tabs          []tab
	Current, CSRF string
	// ForAdmin is false for someone who is the admin of this repository alone.
	ForAdmin bool
	// Saved names the form that was just accepted.
	Saved string
	// Notes would not survive a redirect, so a page that has some is shown at once.
	Notes []string

	// action names the form that was sent, and next is where to go if it is accepted.
	action, next string
	refusal      *problem
	restored     bool
}

func (s *server) newTabView(c *gin.Context, level scopeRoute, scope store.Scope, current string) *tabView {
	return &tabView{
		Scope: scope, Tabs: s.tabsOf(level), Current: current, CSRF: visitorOf(c).CSRF(), Saved: c.Query("saved"),
		ForAdmin: visitorOf(c).IsAdmin,
	}
}

// Base is the address of the scope's first tab.
func (v *tabView) Base() string { return pagesOf(v.Scope) }

// ShortName is the scope's name without its owner's.
func (v *tabView) ShortName() string {
	return string(v.Scope[strings.IndexByte(string(v.Scope), '/')+1:])
}

// Refusal is why a button that has no form to go back to was refused.
func (v *tabView) Refusal() string {
	if v.refusal == nil || v.restored {
		return ""
	}
	return v.refusal.Message
}

// restore puts what was sent back into the form, if it is the one that was refused.
func (v *tabView) restore(c *gin.Context, f *form) *form {
	if v.refusal != nil && cmp.Or(v.action, f.Name) == f.Name {
		f.refuse(c, v.refusal)
		v.restored = true
	}
	return f
}

func (s *server) openTab(c *gin.Context, level scopeRoute, t tab) (*tabView, error) {
	scope, err := s.repositories.Scope(c.Request.Context(), scopeIn(c.Param))
	return s.newTabView(c, level, scope, t.Path), err
}

func (s *server) showTab(level scopeRoute, t tab) handler {
	return func(c *gin.Context) error {
		v, err := s.openTab(c, level, t)
		if err != nil {
			return err
		}
		return s.renderTab(c, http.StatusOK, t, v)
	}
}

func (s *server) saveTab(level scopeRoute, t tab) handler {
	return func(c *gin.Context) error {
		v, err := s.openTab(c, level, t)
		if err != nil {
			return err
		}
		v.action = c.Query("do")
		v.Saved = ""
		if refusal := t.save(c, v); refusal != nil {
			if err := s.maskSentForm(c); err != nil {
				return err
			}
			v.refusal = problemOf(refusal)
			return s.renderTab(c, v.refusal.Status, t, v)
		}
		v.Saved = cmp.Or(v.action, t.template)
		if len(v.Notes) > 0 {
			return s.renderTab(c, http.StatusOK, t, v)
		}
		redirect(c, cmp.Or(v.next, v.Base()+t.Path+"?saved="+url.QueryEscape(v.Saved)))
		return nil
	}
}

// maskSentForm keeps a stored secret that was pasted into any field from coming back with the form.
func (s *server) maskSentForm(c *gin.Context) error {
	mask, err := s.settings.InstanceMasker(c.Request.Context())
	if err != nil {
		return err
	}
	for _, values := range c.Request.PostForm {
		for i := range values {
			values[i] = mask(values[i])
		}
	}
	return nil
}

func (s *server) renderTab(c *gin.Context, status int, t tab, v *tabView) error {
	data, err := t.show(c, v)
	if err != nil {
		return err
	}
	return s.page(c, status, t.template, t.Label+" · "+cmp.Or(string(v.Scope), "Settings"), data)
}
