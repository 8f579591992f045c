package pages

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/web/internal/httpx"
)

type loginView struct {
	// HasToken makes the page post the sign-in link's token. A GET does not use up the token, because link previews in
	// chat and mail fetch the link too.
	HasToken         bool
	Demo, WithGitHub bool
	// OpenID is the label of the OpenID Connect provider, if there is one.
	OpenID  string
	Refusal string
	// SignedInAs is the visitor's name, if they have one already. LinkFor is the name of the link's owner.
	SignedInAs, LinkFor string
}

func (h *accountHandlers) showLogin(c *gin.Context) error {
	visitor := httpx.VisitorOf(c)
	token := c.Query("token")
	if !visitor.SignedIn() {
		return h.renderLogin(c, http.StatusOK, loginView{HasToken: token != ""})
	}
	if token != "" {
		owner, err := h.accounts.OwnerOfLink(c.Request.Context(), token)
		if err != nil {
			return h.finishSignIn(c, "", err)
		}
		if owner.ID != visitor.ID {
			return h.renderLogin(c, http.StatusOK, loginView{LinkFor: owner.Name})
		}
	}
	h.returnToPage(c)
	return nil
}

func (h *accountHandlers) renderLogin(c *gin.Context, status int, view loginView) error {
	connection, err := h.settings.GitHub(c.Request.Context())
	if err != nil {
		return err
	}
	provider, err := h.store.OpenID(c.Request.Context())
	if err != nil {
		return err
	}
	view.OpenID = provider.Label
	view.SignedInAs = httpx.VisitorOf(c).Name
	view.Demo = h.demo
	view.WithGitHub = connection.App != nil
	if view.Refusal != "" { // A provider's code and a link work once, so reloading their address could only mislead.
		return h.html.pageAt(c, "/login", status, "login", "Sign in", view)
	}
	return h.html.Page(c, status, "login", "Sign in", view)
}

func (h *accountHandlers) signIn(c *gin.Context) error {
	session, err := h.accounts.SignIn(c.Request.Context(), c.Request.Form.Get("token"))
	return h.finishSignIn(c, session, err)
}

func (h *accountHandlers) finishSignIn(c *gin.Context, session string, refusal error) error {
	if refusal != nil {
		p := httpx.ProblemOf(refusal)
		return h.renderLogin(c, p.Status, loginView{Refusal: p.Message})
	}
	if earlier := httpx.VisitorOf(c).Session; earlier != "" {
		if err := h.accounts.SignOut(c.Request.Context(), earlier); err != nil {
			return err
		}
	}
	h.cookies.Set(c, httpx.SessionCookie, session, access.SessionLife)
	h.returnToPage(c)
	return nil
}

func (h *accountHandlers) signOut(c *gin.Context) error {
	if err := h.accounts.SignOut(c.Request.Context(), httpx.VisitorOf(c).Session); err != nil {
		return err
	}
	h.cookies.Set(c, httpx.SessionCookie, "", -time.Second)
	httpx.Redirect(c, "/login")
	return nil
}

// pathOnSite leaves out "//host" and "/\host", which a browser would read as another host.
var pathOnSite = lazyregexp.New(`^/[\w?][\w/?=&%+.-]*$`)

func (h *accountHandlers) returnToPage(c *gin.Context) {
	page := h.cookies.Get(c, httpx.ReturnCookie)
	if !pathOnSite.MatchString(page) {
		page = "/"
	}
	h.cookies.Set(c, httpx.ReturnCookie, "", -time.Second)
	httpx.Redirect(c, page)
}
