package pages

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

// settingsHandlers serves the instance's general settings, which are also the first-run page.
type settingsHandlers struct {
	settings     *settings.Settings
	accounts     *access.Accounts
	repositories *admin.Repositories
	models       *admin.Models
	instance     *admin.Instance
	resources    *resource.Service
	html         *Renderer
	tabs         *tabHandlers
}

func (h *settingsHandlers) route(routes *httpx.Routes) {
	for _, base := range []string{setupPath, httpx.SettingsPath} {
		routes.Get(base, httpx.AdminOnly, h.showSettings(base))
		for name, save := range h.settingsForms() {
			routes.Post(base+"/"+name, httpx.AdminOnly, h.saveSettings(base, name, save))
		}
	}
	routes.Get(httpx.SettingsPath+"/github/app/callback", httpx.AdminOnly, h.finishGitHubApp)
}

// setupPath is the first-run page, which is the settings page with a guide.
const setupPath = "/setup"

// formVerb matches the prefix of a form's name. What remains is the ID of the page's section that has the form.
var formVerb = lazyregexp.New(`^(remove|edit|default)-`)

type settingsView struct {
	resource.Readiness
	Header     *tabView
	App        *appView
	ModelViews []modelView
	Images     imagesView
	// OwnsProfile is false if each sign-in sets the visitor's name and address.
	OwnsProfile bool
	Base        string
	FirstRun    bool
	// Saved names the form that was just accepted.
	Saved                                   string
	Forms                                   map[string]*form
	Connected, HasWebhookSecret, HasProfile bool
	WebhookURL, ModelHint                   string
}

func (h *settingsHandlers) settingsForms() map[string]httpx.Handler {
	return map[string]httpx.Handler{
		"model":         saveModelWith(h.models.AddModel),
		"edit-model":    saveModelWith(h.models.ChangeModel),
		"default-model": h.makeModelDefault,
		"remove-model": func(c *gin.Context) error {
			return h.models.RemoveModel(c.Request.Context(), c.PostForm("model"))
		},
		"github": func(c *gin.Context) error {
			_, err := h.instance.ConnectGitHub(c.Request.Context(), settings.GitHub{
				URL: c.PostForm("url"), Token: c.PostForm("token"), WebhookSecret: c.PostForm("webhook_secret"),
			})
			return err
		},
		"github-app":        h.startGitHubApp,
		"remove-github-app": func(c *gin.Context) error { return h.instance.RemoveGitHubApp(c.Request.Context()) },
		"allowed-owners":    h.allowOwners,
		"image":             h.chooseImage,
		"logins":            h.saveRegistryLogin,
		"remove-logins":     h.removeRegistryLogin,
		"repository":        h.addRepository,
		"profile": func(c *gin.Context) error {
			return h.accounts.SaveProfile(c.Request.Context(), httpx.VisitorOf(c).User, c.PostForm("name"),
				c.PostForm("email"))
		},
	}
}

func (h *settingsHandlers) loadSettings(c *gin.Context, base string) (settingsView, error) {
	ctx := c.Request.Context()
	user := httpx.VisitorOf(c)
	configured, err := h.resources.LoadReadiness(ctx)
	if err != nil {
		return settingsView{}, err
	}
	app, err := h.loadApp(ctx)
	if err != nil {
		return settingsView{}, err
	}
	connection, err := h.settings.GitHub(ctx)
	if err != nil {
		return settingsView{}, err
	}
	view := settingsView{
		App:              app,
		OwnsProfile:      user.Invited(),
		Header:           h.tabs.newTabView(c, httpx.InstanceLevel, store.Instance, ""),
		Readiness:        configured,
		Base:             base,
		FirstRun:         base == setupPath,
		Saved:            c.Query("saved"),
		Forms:            map[string]*form{},
		Connected:        connection.Token != "",
		HasWebhookSecret: connection.WebhookSecret != "",
		HasProfile:       !strings.HasSuffix(user.Email, ".invalid"),
		WebhookURL:       h.settings.Env.PublicURL + "/webhooks/github",
	}
	for name := range h.settingsForms() {
		view.Forms[name] = newForm(c, name, url.Values{})
	}
	view.ModelViews, err = h.modelViews(c, configured.Models)
	if err != nil {
		return settingsView{}, err
	}
	view.ModelHint = modelHint()
	offerModelChoices(view.Forms["model"], configured.Models)
	if view.HasProfile {
		view.Forms["profile"].values = url.Values{"name": {user.Name}, "email": {user.Email}}
	}
	view.Forms["github"].values.Set("url", connection.URL)
	view.Forms["github-app"].values.Set("url", connection.URL)
	if owners := view.Forms["allowed-owners"]; !owners.values.Has("owners") {
		owners.values.Set("owners", strings.Join(connection.Owners, ", "))
	}
	env := h.settings.Env.GitHub
	fromEnv := map[string]string{
		"url": env.URL + env.Token, "token": env.Token, "webhook_secret": env.WebhookSecret,
	}
	for name, value := range fromEnv {
		if value != "" {
			view.Forms["github"].fixed[name] = "Fixed by the server's environment."
		}
	}
	if connection.Token != "" || env.URL != "" {
		view.Forms["github-app"].fixed["url"] = "The GitHub that Handoff is connected to."
	}
	err = h.loadImages(ctx, &view)
	return view, err
}

// Title is the page's heading.
func (v settingsView) Title() string {
	if v.FirstRun {
		return "Set up Handoff"
	}
	return "Settings"
}

func (h *settingsHandlers) showSettings(base string) httpx.Handler {
	return func(c *gin.Context) error {
		view, err := h.loadSettings(c, base)
		if err != nil {
			return err
		}
		return h.html.Page(c, http.StatusOK, "settings", view.Title(), view)
	}
}

func (h *settingsHandlers) saveSettings(base, name string, save httpx.Handler) httpx.Handler {
	return func(c *gin.Context) error {
		refusal := mergeStale(c, func(page *gin.Context, _ string) (*form, error) {
			view, err := h.loadSettings(page, base)
			return view.sentForm(c, name), err
		})
		if refusal == nil {
			refusal = save(c)
		}
		if c.Writer.Written() {
			return refusal
		}
		if refusal == nil {
			httpx.Redirect(c, base+"?saved="+name+"#"+formVerb.ReplaceAllString(name, ""))
			return nil
		}
		view, err := h.loadSettings(c, base)
		if err != nil {
			return err
		}
		sent := view.sentForm(c, name)
		sent.refuse(c, refusal)
		return h.html.Page(c, sent.status(), "settings", view.Title(), view)
	}
}
