package pages

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

type repositoryView struct {
	*tabView
	Form                    *form
	Agent                   policy.Decision
	Baseline                baselineView
	OnGitHub, HasCredential bool
	// ReturnsIfRemoved means that a level above enables the repository.
	ReturnsIfRemoved bool
}

// checksIn returns the rows of a form's checks that are not blank.
func checksIn(values url.Values) (checks []task.Check) {
	names := values["check_name"]
	reports := values["check_sarif"]
	for i, run := range values["check_run"] {
		check := task.Check{Run: run}
		if i < len(names) {
			check.Name = names[i]
		}
		if i < len(reports) {
			check.SARIF = reports[i]
		}
		if strings.TrimSpace(check.Name+check.Run+check.SARIF) != "" {
			checks = append(checks, check)
		}
	}
	return checks
}

// Checks returns the rows to show, the last of them blank.
func (f *form) Checks() []task.Check { return append(checksIn(f.values), task.Check{}) }

// repositoryChange reads the repository's form. An empty field keeps its stored value, because the form never shows a
// secret.
func repositoryChange(c *gin.Context) admin.RepositoryChange {
	given := func(name string) *string {
		if value := c.PostForm(name); strings.TrimSpace(value) != "" {
			return &value
		}
		return nil
	}
	secret := func(name string) *string {
		if c.PostForm("forget_credential") != "" {
			return new(c.PostForm(name))
		}
		return given(name)
	}
	change := admin.RepositoryChange{
		GitURL:    given("git_url"),
		GitToken:  secret("git_token"),
		DeployKey: secret("deploy_key"),
	}
	change.PushApproval = given("push_approval")
	return change
}

func (h *settingsHandlers) addRepository(c *gin.Context) error {
	change := repositoryChange(c)
	change.GitURL = new(c.PostForm("git_url")) // In this form, an empty field means GitHub.
	change.Settings = postedSettings(c, admin.ChecksSection)
	// Adding a known repository again must not wipe its checks.
	if checks := checksIn(c.Request.PostForm); len(checks) > 0 {
		change.Checks = &checks
	}
	ctx := c.Request.Context()
	by := httpx.VisitorOf(c).User
	name := strings.TrimSpace(c.PostForm("name"))
	_, lookup := h.repositories.Repository(ctx, name)
	repo, err := h.repositories.EnableRepository(ctx, by, name, change)
	if err != nil || !errors.Is(lookup, store.ErrNotFound) {
		return err
	}
	// The repository is added whatever happens next, and its page offers the same steps. A double click ends the first
	// request, which must still take them.
	if err := h.tabs.tasks.Onboard(context.WithoutCancel(ctx), by, repo); err != nil {
		slog.Warn("preparing a new repository failed", "repo", repo.Name, "error", err)
	}
	return nil
}

func (h *tabHandlers) saveRepository(c *gin.Context, v *tabView) error {
	change := repositoryChange(c)
	change.Name = c.PostForm("name")
	change.Checks = new(checksIn(c.Request.PostForm))
	change.Settings = postedSettings(c,
		admin.ChecksSection, admin.GeneralSection, admin.ToolsSection, admin.LimitsSection)
	// Store the switch only if the person changed it. Otherwise an inherited value would become the repository's own.
	if position := cmp.Or(c.PostForm("enabled"), "off"); v.ForAdmin && position != c.PostForm("was") {
		change.Agent = new(policy.Word(position != "off"))
	}
	// An unticked checkbox sends nothing, so the menu next to it tells whether the form had this section.
	_, hasReviewSection := c.GetPostForm("push_approval")
	if hasReviewSection && v.ForAdmin {
		change.SecondReviewer = new(c.PostForm("require_second_reviewer") != "")
	}
	if hasReviewSection {
		change.Tools = map[string]bool{}
		for _, name := range task.ToolNames {
			change.Tools[name] = c.PostForm("enabled_tools."+name) != ""
		}
	}
	patterns := func(list string) *[]string { return new(strings.Split(c.PostForm("permissions."+list), "\n")) }
	change.Allow = patterns("allow")
	change.Deny = patterns("deny")
	change.Ask = patterns("ask")
	if names, shown := c.GetPostForm("ignored_checks"); shown {
		change.IgnoredChecks = new(strings.Split(names, "\n"))
	}
	if label, shown := c.GetPostForm("trigger_label"); shown {
		change.TriggerLabel = &label
		change.TriggerMentions = new(postedWords(c, "trigger_mentions"))
	}
	_, err := h.repositories.UpdateRepository(c.Request.Context(), httpx.VisitorOf(c).User, string(v.Scope), change)
	if v.ForAdmin {
		v.next = httpx.SettingsPath + "?saved=repository#repository"
	}
	return err
}

func (h *tabHandlers) removeRepository(c *gin.Context) error {
	if err := h.repositories.RemoveRepository(c.Request.Context(), string(httpx.ScopeIn(c.Param))); err != nil {
		return err
	}
	httpx.Redirect(c, httpx.SettingsPath+"?saved=remove-repository#repository")
	return nil
}

func ruleValues(rules task.Rules) url.Values {
	values := url.Values{
		"permissions.allow": {strings.Join(rules.Permissions.Allow, "\n")},
		"permissions.deny":  {strings.Join(rules.Permissions.Deny, "\n")},
		"permissions.ask":   {strings.Join(rules.Permissions.Ask, "\n")},
		"push_approval":     {rules.PushApproval},
	}
	for _, name := range task.ToolNames {
		values.Set("enabled_tools."+name, checked(rules.Tools.Has(name)))
	}
	for _, check := range rules.Checks {
		values.Add("check_name", check.Name)
		values.Add("check_run", check.Run)
		values.Add("check_sarif", check.SARIF)
	}
	return values
}

func (h *tabHandlers) repositoryTab(c *gin.Context, v *tabView) (any, error) {
	repo, err := h.repositories.Repository(c.Request.Context(), string(v.Scope))
	if err != nil {
		return nil, err
	}
	baseline, err := h.loadBaseline(c.Request.Context(), repo)
	if err != nil {
		return nil, err
	}
	returns, err := h.repositories.ReturnsIfRemoved(c.Request.Context(), repo)
	if err != nil {
		return nil, err
	}
	stack, err := h.settings.Policy(c.Request.Context(), repo)
	values := ruleValues(repo.Rules)
	values.Set("ignored_checks", strings.Join(repo.IgnoredChecks, "\n"))
	fillSettings(values, repo)
	values.Set("name", repo.Name)
	values.Set("git_url", repo.GitURL)
	values.Set("trigger_label", repo.Triggers.Label())
	values.Set("trigger_mentions", strings.Join(repo.Triggers.Mentions(), " "))
	values.Set("enabled", checked(stack.Agent().Allowed))
	values.Set("was", cmp.Or(values.Get("enabled"), "off"))
	values.Set("require_second_reviewer", checked(!repo.SoloReview))
	f := newForm(c, "repository", values)
	if repo.OnGitHub() {
		f.fixed["name"] = "Rename it on GitHub, and Handoff follows."
	} else if !v.ForAdmin {
		f.fixed["name"] = "Only an admin of Handoff can change it."
	}
	if decision := stack.Agent(); !decision.Allowed && decision.From != policy.FromRepository &&
		decision.From != policy.FromDefault {
		f.fixed["enabled"] = decision.Reason
	}
	if !v.ForAdmin {
		f.fixed["require_second_reviewer"] = "Only an admin of Handoff can change it."
		f.fixed["enabled"] = "Only an admin of Handoff can switch it off."
		f.fixed["git_url"] = "Only an admin of Handoff can change it."
	}
	return repositoryView{
		tabView: v, Form: v.restore(c, f), Agent: stack.Agent(), Baseline: baseline, ReturnsIfRemoved: returns,
		OnGitHub: repo.OnGitHub(), HasCredential: repo.Credential.Token+repo.Credential.DeployKey != "",
	}, err
}
