package web

import (
	"context"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
)

// appView is the GitHub App without its secrets.
type appView struct {
	Slug, InstallURL string
	HasWebhook       bool
}

func (s *server) loadApp(ctx context.Context) (*appView, error) {
	connection, err := s.settings.GitHub(ctx)
	if err != nil || connection.App == nil {
		return nil, err
	}
	client, err := s.settings.GitHubClient(ctx)
	if err != nil {
		return nil, err
	}
	return &appView{connection.App.Slug, client.InstallURL(), connection.App.WebhookSecret != ""}, nil
}

// startGitHubApp answers with the one page whose form may go to another host.
func (s *server) startGitHubApp(c *gin.Context) error {
	manifest, err := s.instance.StartGitHubApp(c.Request.Context(), visitorOf(c).User, admin.AppRequest{
		URL:          c.PostForm("url"),
		Organization: c.PostForm("organization"),
		Name:         c.PostForm("name"),
		NoWebhook:    c.PostForm("no_webhook") != "",
	})
	if err != nil {
		return err
	}
	c.Header("Content-Security-Policy",
		strings.Replace(contentSecurityPolicy, "form-action 'self'", "form-action 'self' "+manifest.Host, 1))
	return s.page(c, http.StatusOK, "github-app-manifest", "Create the GitHub App", manifest)
}

func (s *server) finishGitHubApp(c *gin.Context) error {
	ctx := c.Request.Context()
	if err := s.instance.FinishGitHubApp(ctx, visitorOf(c).User, c.Query("state"), c.Query("code")); err != nil {
		return err
	}
	configured, err := s.loadConfiguration(ctx)
	if err != nil {
		return err
	}
	base := setupPath
	if configured.Ready() {
		base = settingsPath
	}
	redirect(c, base+"?saved=github-app#github-app")
	return nil
}
