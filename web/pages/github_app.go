package pages

import (
	"context"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/web/internal/httpx"
)

// appView is the GitHub App without its secrets.
type appView struct {
	Slug, InstallURL   string
	HasWebhook, Public bool
	Owners             []string
}

func (h *settingsHandlers) loadApp(ctx context.Context) (*appView, error) {
	connection, err := h.settings.GitHub(ctx)
	if err != nil || connection.App == nil {
		return nil, err
	}
	client, err := h.settings.GitHubClient(ctx)
	if err != nil {
		return nil, err
	}
	return &appView{
		Slug:       connection.App.Slug,
		InstallURL: client.InstallURL(),
		HasWebhook: connection.App.WebhookSecret != "",
		Public:     connection.App.Public,
		Owners:     connection.Owners,
	}, nil
}

func (h *settingsHandlers) allowOwners(c *gin.Context) error {
	return h.instance.AllowOwners(c.Request.Context(), postedWords(c, "owners"))
}

// startGitHubApp shows the page that posts the App's manifest to GitHub. It is the only page whose form may go to
// another host.
func (h *settingsHandlers) startGitHubApp(c *gin.Context) error {
	manifest, err := h.instance.StartGitHubApp(c.Request.Context(), httpx.VisitorOf(c).User, admin.AppRequest{
		URL:          c.PostForm("url"),
		Organization: c.PostForm("organization"),
		Name:         c.PostForm("name"),
		NoWebhook:    c.PostForm("no_webhook") != "",
		Public:       c.PostForm("public") != "",
		Owners:       postedWords(c, "owners"),
	})
	if err != nil {
		return err
	}
	// Browsers apply form-action to redirects too, and GitHub may redirect to an organization's identity provider.
	c.Header("Content-Security-Policy", strings.Replace(httpx.ContentSecurityPolicy,
		"form-action 'self'", "form-action 'self' https: "+manifest.Host, 1))
	return h.html.Page(c, http.StatusOK, "github-app-manifest", "Create the GitHub App", manifest)
}

func (h *settingsHandlers) finishGitHubApp(c *gin.Context) error {
	ctx := c.Request.Context()
	if err := h.instance.FinishGitHubApp(ctx, httpx.VisitorOf(c).User, c.Query("state"), c.Query("code")); err != nil {
		return err
	}
	configured, err := h.resources.LoadReadiness(ctx)
	if err != nil {
		return err
	}
	base := setupPath
	if configured.Ready() {
		base = httpx.SettingsPath
	}
	httpx.Redirect(c, base+"?saved=github-app#github-app")
	return nil
}
