package web

import (
	"net/url"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/store"
)

const accountPath = "/account"

type accountView struct {
	store.User
	Repositories []delegate.Access
	Tokens       []store.APIToken
	Form         *form
	// NewToken is shown this once.
	NewToken, URL string
	Revoked       bool
}

func (s *server) showAccount(c *gin.Context) error {
	return s.renderAccount(c, accountView{Form: newForm(c, "token", url.Values{}), Revoked: c.Query("saved") == "revoke"})
}

func (s *server) saveAccount(c *gin.Context) (err error) {
	ctx, user := c.Request.Context(), visitorOf(c).User
	if c.Query("do") == "revoke" {
		if err = s.RevokeAPIToken(ctx, user, c.PostForm("id")); err == nil {
			redirect(c, accountPath+"?saved=revoke")
		}
		return err
	}
	view := accountView{Form: newForm(c, "token", url.Values{})}
	if view.NewToken, err = s.CreateAPIToken(ctx, user, c.PostForm("name")); err != nil {
		view.Form.refuse(c, err)
	}
	return s.renderAccount(c, view)
}

func (s *server) renderAccount(c *gin.Context, view accountView) (err error) {
	ctx := c.Request.Context()
	view.User, view.URL = visitorOf(c).User, s.Settings.Env.PublicURL
	if view.Tokens, err = s.Store.APITokens(ctx, view.ID); err != nil {
		return err
	}
	if view.Repositories, err = s.Accessible(ctx, view.User); err != nil {
		return err
	}
	return s.page(c, view.Form.status(), "account", "Your account", view)
}
