package pages

import (
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

// accountHandlers signs people in and out, and serves each person's account page.
type accountHandlers struct {
	store    *store.Store
	settings *settings.Settings
	access   *access.Checker
	accounts *access.Accounts
	html     *Renderer
	cookies  *httpx.Cookies
	demo     bool
}

func (h *accountHandlers) route(routes *httpx.Routes) {
	routes.Public.GET("/login", routes.Adapt(h.showLogin))
	routes.Public.POST("/login", routes.Adapt(h.signIn))
	routes.Public.GET("/login/github", routes.Adapt(h.redirectToGitHub))
	routes.Public.GET("/login/github/callback", routes.Adapt(h.finishGitHubSignIn))
	routes.Post("/logout", httpx.AnyAccount, h.signOut)
	routes.Get(accountPath, httpx.SignedIn, h.showAccount)
	routes.Post(accountPath, httpx.SignedIn, h.saveAccount)
}

const accountPath = "/account"

type accountView struct {
	store.User
	Repositories []access.Repository
	Tokens       []store.APIToken
	Form         *form
	// NewToken is an API token that was just created. It is never shown again.
	NewToken, URL string
	Revoked       bool
}

func (h *accountHandlers) showAccount(c *gin.Context) error {
	return h.renderAccount(c,
		accountView{Form: newForm(c, "token", url.Values{}), Revoked: c.Query("saved") == "revoke"})
}

func (h *accountHandlers) saveAccount(c *gin.Context) (err error) {
	ctx := c.Request.Context()
	user := httpx.VisitorOf(c).User
	if c.Query("do") == "revoke" {
		err = h.accounts.RevokeAPIToken(ctx, user, c.PostForm("id"))
		if err != nil {
			return err
		}
		httpx.Redirect(c, accountPath+"?saved=revoke")
		return nil
	}
	view := accountView{Form: newForm(c, "token", url.Values{})}
	view.NewToken, err = h.accounts.CreateAPIToken(ctx, user, c.PostForm("name"))
	if err != nil {
		view.Form.refuse(c, err)
	}
	return h.renderAccount(c, view)
}

func (h *accountHandlers) renderAccount(c *gin.Context, view accountView) (err error) {
	ctx := c.Request.Context()
	view.User = httpx.VisitorOf(c).User
	view.URL = h.settings.Env.PublicURL
	view.Tokens, err = h.store.APITokens(ctx, view.ID)
	if err != nil {
		return err
	}
	view.Repositories, err = h.access.Accessible(ctx, view.User)
	if err != nil {
		return err
	}
	return h.html.Page(c, view.Form.status(), "account", "Your account", view)
}
