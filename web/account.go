package web

import (
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/store"
)

const accountPath = "/account"

type accountView struct {
	store.User
	Repositories []access.Repository
	Tokens       []store.APIToken
	Form         *form
	// NewToken is shown this once.
	NewToken, URL string
	Revoked       bool
}

func (s *server) showAccount(c *gin.Context) error {
	return s.renderAccount(c,
		accountView{Form: newForm(c, "token", url.Values{}), Revoked: c.Query("saved") == "revoke"})
}

func (s *server) saveAccount(c *gin.Context) (err error) {
	ctx := c.Request.Context()
	user := visitorOf(c).User
	if c.Query("do") == "revoke" {
		err = s.accounts.RevokeAPIToken(ctx, user, c.PostForm("id"))
		if err == nil {
			redirect(c, accountPath+"?saved=revoke")
		}
		return err
	}
	view := accountView{Form: newForm(c, "token", url.Values{})}
	view.NewToken, err = s.accounts.CreateAPIToken(ctx, user, c.PostForm("name"))
	if err != nil {
		view.Form.refuse(c, err)
	}
	return s.renderAccount(c, view)
}

func (s *server) renderAccount(c *gin.Context, view accountView) (err error) {
	ctx := c.Request.Context()
	view.User = visitorOf(c).User
	view.URL = s.settings.Env.PublicURL
	view.Tokens, err = s.store.APITokens(ctx, view.ID)
	if err != nil {
		return err
	}
	view.Repositories, err = s.access.Accessible(ctx, view.User)
	if err != nil {
		return err
	}
	return s.page(c, view.Form.status(), "account", "Your account", view)
}
