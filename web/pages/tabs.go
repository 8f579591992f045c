package pages

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

// tabHandlers serves the settings tabs of the instance, an organization or a repository.
type tabHandlers struct {
	store        *store.Store
	settings     *settings.Settings
	repositories *admin.Repositories
	values       *admin.Values
	budgets      *admin.Budgets
	people       *admin.People
	instance     *admin.Instance
	tasks        *delegate.Tasks
	automations  *delegate.Automations
	resources    *resource.Service
	html         *Renderer
}

func (h *tabHandlers) route(routes *httpx.Routes) {
	routes.Get(httpx.SettingsPath+suggestedChecksRoute, httpx.RepoAdmin, h.showSuggestedChecks)
	routes.Get(httpx.SettingsPath+imageOfferRoute, httpx.RepoAdmin, h.showImageOffer)
	routes.Get(httpx.SettingsPath+setupOfferRoute, httpx.RepoAdmin, h.showSetupOffer)
	routes.Get(httpx.SettingsPath+warningsRoute, httpx.RepoAdmin, h.showWarnings)
	routes.Get(httpx.SettingsPath+baselineRoute, httpx.RepoAdmin, h.showBaseline)
	routes.Post(httpx.SettingsPath+suggestedChecksRoute, httpx.RepoAdmin, h.acceptCheck)
	routes.Post(httpx.SettingsPath+"/repos/:owner/:repo/remove", httpx.AdminOnly, h.removeRepository)
	for _, level := range httpx.PolicyLevels {
		for _, tab := range h.tabsOf(level) {
			if tab.show != nil {
				routes.Get(level.Pages+tab.Path, level.Requirement(), h.showTab(level, tab))
			}
			if tab.save != nil {
				routes.Post(level.Pages+tab.Path, level.Requirement(), h.saveTab(level, tab))
			}
		}
	}
}

// tab is one page of a scope's settings. Its forms post to the tab's own address, with the form's name in the query's
// "do".
type tab struct {
	Path, Label string
	template    string
	// show returns the template's data. It is nil for a tab that is routed elsewhere.
	show func(*gin.Context, *tabView) (any, error)
	save func(*gin.Context, *tabView) error
}

func (h *tabHandlers) tabsOf(level httpx.Level) []tab {
	policy := tab{"/policy", "Policy", "policy", h.policyTab, h.savePolicy}
	firewall := tab{"/firewall", "Firewall", "firewall", h.firewallTab, h.saveFirewall}
	values := tab{"/secrets", "Secrets and variables", "values", h.valuesTab, h.saveValue}
	budgets := tab{"/budgets", "Budgets", "budgets", h.budgetsTab, h.saveBudgets}
	switch level {
	case httpx.InstanceLevel:
		return []tab{
			{Label: "General"}, policy, firewall, budgets,
			{"/orgs", "Organizations", "organizations", h.organizationsTab, h.openOrganization},
			{"/people", "People", "people", h.peopleTab, h.savePeople},
			{"/sign-in", "Sign-in", "openid", h.openIDTab, h.saveOpenID},
			{"/engines", "Engines", "engines", h.enginesTab, h.saveEngine},
			{"/catalogue", "MCP catalogue", "catalogue", h.catalogueTab, h.saveCatalogue},
			{"/webhooks", "Notices", "endpoints", h.endpointsTab, h.saveEndpoint},
			{"/workers", "Workers", "workers", h.workersTab, nil},
			{"/audit", "Audit log", "audit", h.auditTab, h.verifyAudit},
		}
	case httpx.OrganizationLevel:
		return []tab{
			{"", "Repositories", "organization", h.organizationTab, h.addToOrganization},
			policy,
			firewall,
			values,
		}
	}
	return []tab{
		{"", "General", "repository", h.repositoryTab, h.saveRepository}, policy, firewall, values, budgets,
		{"/mcp", "MCP servers", "mcp", h.mcpTab, h.saveMCP},
		{"/registry", "MCP registry", "registry", h.registryTab, h.addFromRegistry},
		{"/environment", "Environment", "environment", h.environmentTab, h.saveEnvironment},
		{"/automations", "Automations", "automations", h.automationsTab, h.saveAutomation},
		{Path: memoryPath, Label: "Memory"},
		{Path: evalsPath, Label: "Evals"},
	}
}

// pagesOf returns the address of a scope's first tab.
func pagesOf(scope store.Scope) string {
	switch {
	case scope.IsRepository():
		return httpx.SettingsPath + "/repos/" + string(scope)
	case scope != store.Instance:
		return httpx.SettingsPath + "/orgs/" + string(scope)
	}
	return httpx.SettingsPath
}

// tabView has the data that all tabs share, and the result of the form that was posted, if any.
type tabView struct {
	Scope         store.Scope
	Tabs          []tab
	Current, CSRF string
	// ForAdmin is false for someone who is the admin of this repository alone.
	ForAdmin bool
	// Saved names the form that was just accepted.
	Saved string
	// Notes are shown once after saving, such as a new secret. A redirect would lose them, so a page with notes is
	// rendered directly.
	Notes []string

	// action names the form that was sent, and next is where to go if it is accepted.
	action, next string
	refusal      *httpx.Problem
	restored     bool
}

func (h *tabHandlers) newTabView(c *gin.Context, level httpx.Level, scope store.Scope, current string) *tabView {
	return &tabView{
		Scope: scope, Tabs: h.tabsOf(level), Current: current, CSRF: httpx.VisitorOf(c).CSRF(), Saved: c.Query("saved"),
		ForAdmin: httpx.VisitorOf(c).IsAdmin,
	}
}

// Base is the address of the scope's first tab.
func (v *tabView) Base() string { return pagesOf(v.Scope) }

// ShortName is the scope's name without its owner's.
func (v *tabView) ShortName() string {
	return string(v.Scope[strings.IndexByte(string(v.Scope), '/')+1:])
}

// Refusal returns why a request was refused, unless one of the tab's forms already shows the reason.
func (v *tabView) Refusal() string {
	if v.refusal == nil || v.restored {
		return ""
	}
	return v.refusal.Message
}

// restore fills a form with the values that were sent and the refusal, if it is the form that was refused.
func (v *tabView) restore(c *gin.Context, f *form) *form {
	f.query = c.Request.URL.RawQuery
	if v.refusal != nil && cmp.Or(v.action, f.Name) == f.Name {
		f.refuse(c, v.refusal)
		v.restored = true
	}
	return f
}

func (h *tabHandlers) openTab(c *gin.Context, level httpx.Level, t tab) (*tabView, error) {
	scope, err := h.repositories.Scope(c.Request.Context(), httpx.ScopeIn(c.Param))
	return h.newTabView(c, level, scope, t.Path), err
}

func (h *tabHandlers) showTab(level httpx.Level, t tab) httpx.Handler {
	return func(c *gin.Context) error {
		v, err := h.openTab(c, level, t)
		if err != nil {
			return err
		}
		return h.renderTab(c, http.StatusOK, t, v)
	}
}

func (h *tabHandlers) saveTab(level httpx.Level, t tab) httpx.Handler {
	return func(c *gin.Context) error {
		v, err := h.openTab(c, level, t)
		if err != nil {
			return err
		}
		v.action = c.Query("do")
		v.Saved = ""
		refusal := mergeStale(c, func(page *gin.Context, name string) (*form, error) {
			_, err := t.show(page, h.newTabView(page, level, v.Scope, t.Path))
			return builtForm(page, name), err
		})
		if refusal == nil {
			refusal = t.save(c, v)
		}
		if refusal != nil {
			if err := h.maskSentForm(c); err != nil {
				return err
			}
			v.refusal = httpx.ProblemOf(refusal)
			return h.renderTab(c, v.refusal.Status, t, v)
		}
		v.Saved = cmp.Or(v.action, t.template)
		if len(v.Notes) > 0 {
			return h.renderTab(c, http.StatusOK, t, v)
		}
		httpx.Redirect(c, cmp.Or(v.next, v.Base()+t.Path+"?saved="+url.QueryEscape(v.Saved)))
		return nil
	}
}

// maskSentForm masks stored secrets in the posted values, so that a refused form does not show one that was pasted into
// it.
func (h *tabHandlers) maskSentForm(c *gin.Context) error {
	mask, err := h.settings.InstanceMasker(c.Request.Context())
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

func (h *tabHandlers) renderTab(c *gin.Context, status int, t tab, v *tabView) error {
	data, err := t.show(c, v)
	if err != nil {
		return err
	}
	return h.html.Page(c, status, t.template, t.Label+" · "+cmp.Or(string(v.Scope), "Settings"), data)
}
