package pages

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/web/internal/httpx"
)

const (
	// githubCookie ties a sign-in to the browser that began it. It holds the OAuth state and the PKCE verifier.
	githubCookie     = "github"
	githubCookieLife = 15 * time.Minute
)

func (h *accountHandlers) redirectToGitHub(c *gin.Context) error {
	state := rand.Text()
	verifier := rand.Text() + rand.Text()
	address, err := h.accounts.GitHubSignInURL(c.Request.Context(), state, verifier)
	if err != nil {
		return h.finishSignIn(c, "", err)
	}
	if page := c.Query("return"); page != "" { // returnToPage checks that the page is on this site.
		h.cookies.Set(c, httpx.ReturnCookie, page, httpx.ReturnLife)
	}
	h.cookies.Set(c, githubCookie, state+"."+verifier, githubCookieLife)
	httpx.Redirect(c, address)
	return nil
}

func (h *accountHandlers) finishGitHubSignIn(c *gin.Context) error {
	state, verifier, begun := strings.Cut(h.cookies.Get(c, githubCookie), ".")
	if !begun || !httpx.SameSecret(c.Query("state"), state) {
		return h.finishSignIn(c, "", httpx.NewProblem(http.StatusForbidden,
			"This sign-in did not begin in this browser, or took too long. Try again."))
	}
	h.cookies.Set(c, githubCookie, "", -time.Second)
	if c.Query("code") == "" {
		return h.finishSignIn(c, "", httpx.NewProblem(http.StatusForbidden,
			"GitHub did not sign you in. Try again, and authorize the App when it asks."))
	}
	session, err := h.accounts.SignInWithGitHub(c.Request.Context(), c.Query("code"), verifier)
	return h.finishSignIn(c, session, err)
}
