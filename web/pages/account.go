package pages

import (
	"net/url"
	"strconv"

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
	for _, provider := range h.providers() {
		routes.Public.GET("/login/"+provider.name, routes.Adapt(h.redirectTo(provider)))
		routes.Public.GET("/login/"+provider.name+"/callback", routes.Adapt(h.returnFrom(provider)))
	}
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

const expiryField = "expires_in_days"

func newTokenForm(c *gin.Context) *form {
	f := newForm(c, "token", url.Values{expiryField: {strconv.Itoa(access.DefaultTokenDays)}})
	f.choices[expiryField] = []string{"7", "30", "90", "365", "0"}
	f.labels = map[string]map[string]string{
		expiryField: {"7": "In 7 days", "30": "In 30 days", "90": "In 90 days", "365": "In a year", "0": "Never"},
	}
	return f
}

func (h *accountHandlers) showAccount(c *gin.Context) error {
	return h.renderAccount(c,
		accountView{Form: newTokenForm(c), Revoked: c.Query("saved") == "revoke"})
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
	view := accountView{Form: newTokenForm(c)}
	wanted := access.NewToken{Name: c.PostForm("name"), Days: access.DefaultTokenDays}
	if c.PostForm(expiryField) != "" {
		wanted.Days = postedNumber[int](c, expiryField)
	}
	view.NewToken, _, err = h.accounts.CreateAPIToken(ctx, user, wanted)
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
