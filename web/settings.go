package web

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// The first-run page is the settings page with a guide.
const setupPath, settingsPath = "/setup", "/settings"

// formVerb is the part of a form's name that its section's lacks.
var formVerb = regexp.MustCompile(`^(remove|edit|default)-`)

// configuration is what a task needs before it can run.
type configuration struct {
	Models       []settings.Model
	Repositories []repositoryState
	// EnabledWidely means that the instance or an organization enables repositories that nobody has added.
	EnabledWidely bool
}

// repositoryState is a repository, and whether policy lets the agent work in it.
type repositoryState struct {
	store.Repository
	Agent policy.Decision
	// Role is the visitor's.
	Role   store.Role
	policy policy.Stack
}

// Ready reports whether a task could run.
func (c configuration) Ready() bool {
	return len(c.Models) > 0 &&
		(c.EnabledWidely || slices.ContainsFunc(c.Repositories, func(r repositoryState) bool { return r.Agent.Allowed }))
}

func (s *server) loadConfiguration(ctx context.Context) (c configuration, err error) {
	var policies store.Policies
	c.Models, err = s.settings.Models(ctx)
	if err == nil {
		c.Repositories, policies, err = s.repositoriesFor(ctx, store.Writer)
	}
	for scope := range policies {
		c.EnabledWidely = c.EnabledWidely ||
			settings.StackAt(policies, store.Scope(scope).Organization()).Agent().Allowed
	}
	return c, err
}

type settingsView struct {
	configuration
	Header     *tabView
	App        *appView
	ModelViews []modelView
	// FromGitHub means that each sign-in sets the visitor's name and address.
	FromGitHub bool
	Base       string
	FirstRun   bool
	// Saved names the form that was just accepted.
	Saved                                   string
	Forms                                   map[string]*form
	Connected, HasWebhookSecret, HasProfile bool
	WebhookURL, ModelHint                   string
}

func (s *server) settingsForms() map[string]handler {
	return map[string]handler{
		"model":         saveModelWith(s.models.AddModel),
		"edit-model":    saveModelWith(s.models.ChangeModel),
		"default-model": s.makeModelDefault,
		"remove-model":  func(c *gin.Context) error { return s.models.RemoveModel(c.Request.Context(), c.PostForm("model")) },
		"github": func(c *gin.Context) error {
			_, err := s.instance.ConnectGitHub(c.Request.Context(), settings.GitHub{
				URL: c.PostForm("url"), Token: c.PostForm("token"), WebhookSecret: c.PostForm("webhook_secret"),
			})
			return err
		},
		"github-app":        s.startGitHubApp,
		"remove-github-app": func(c *gin.Context) error { return s.instance.RemoveGitHubApp(c.Request.Context()) },
		"repository":        s.addRepository,
		"profile": func(c *gin.Context) error {
			return s.accounts.SaveProfile(c.Request.Context(), visitorOf(c).User, c.PostForm("name"),
				c.PostForm("email"))
		},
	}
}

func (s *server) loadSettings(c *gin.Context, base string) (settingsView, error) {
	ctx := c.Request.Context()
	user := visitorOf(c)
	configured, err := s.loadConfiguration(ctx)
	if err != nil {
		return settingsView{}, err
	}
	app, err := s.loadApp(ctx)
	if err != nil {
		return settingsView{}, err
	}
	connection, err := s.settings.GitHub(ctx)
	view := settingsView{
		App:              app,
		FromGitHub:       user.GitHubID != 0,
		Header:           s.newTabView(c, instanceRoute, store.Instance, ""),
		configuration:    configured,
		Base:             base,
		FirstRun:         base == setupPath,
		Saved:            c.Query("saved"),
		Forms:            map[string]*form{},
		Connected:        connection.Token != "",
		HasWebhookSecret: connection.WebhookSecret != "",
		HasProfile:       !strings.HasSuffix(user.Email, ".invalid"),
		WebhookURL:       s.settings.Env.PublicURL + "/webhooks/github",
	}
	for name := range s.settingsForms() {
		view.Forms[name] = newForm(c, name, url.Values{})
	}
	if err == nil {
		view.ModelViews, err = s.modelViews(c, configured.Models)
	}
	view.ModelHint = modelHint()
	view.Forms["model"].choices["provider"] = model.Providers
	if view.HasProfile {
		view.Forms["profile"].values = url.Values{"name": {user.Name}, "email": {user.Email}}
	}
	view.Forms["github"].values.Set("url", connection.URL)
	view.Forms["github-app"].values.Set("url", connection.URL)
	env := s.settings.Env.GitHub
	for name, value := range map[string]string{"url": env.URL + env.Token, "token": env.Token, "webhook_secret": env.WebhookSecret} {
		if value != "" {
			view.Forms["github"].fixed[name] = "Fixed by the server's environment."
		}
	}
	if connection.Token != "" || env.URL != "" {
		view.Forms["github-app"].fixed["url"] = "The GitHub that Handoff is connected to."
	}
	return view, err
}

// Title is the page's heading.
func (v settingsView) Title() string {
	if v.FirstRun {
		return "Set up Handoff"
	}
	return "Settings"
}

func (s *server) showSettings(base string) handler {
	return func(c *gin.Context) error {
		view, err := s.loadSettings(c, base)
		if err != nil {
			return err
		}
		return s.page(c, http.StatusOK, "settings", view.Title(), view)
	}
}

func (s *server) saveSettings(base, name string, save handler) handler {
	return func(c *gin.Context) error {
		refusal := save(c)
		if c.Writer.Written() {
			return refusal
		}
		if refusal == nil {
			redirect(c, base+"?saved="+name+"#"+formVerb.ReplaceAllString(name, ""))
			return nil
		}
		view, err := s.loadSettings(c, base)
		if err != nil {
			return err
		}
		sent := view.sentForm(c, name)
		sent.refuse(c, refusal)
		return s.page(c, sent.status(), "settings", view.Title(), view)
	}
}
