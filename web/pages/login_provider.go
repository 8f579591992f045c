package pages

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/web/internal/httpx"
)

const attemptLife = 15 * time.Minute

// signInProvider is a service to which people are sent to sign in, by OAuth.
type signInProvider struct {
	// name is the last part of its routes. It also names the cookie that ties a sign-in to the browser that began it,
	// and that holds the OAuth state and the PKCE verifier.
	name string
	// declined is what to say when the service sends a person back without a code.
	declined string
	address  func(ctx context.Context, state, verifier string) (string, error)
	signIn   func(ctx context.Context, code, state, verifier string) (session string, _ error)
}

func (h *accountHandlers) providers() []signInProvider {
	return []signInProvider{{
		name:     "github",
		declined: "GitHub did not sign you in. Try again, and authorize the App when it asks.",
		address:  h.accounts.GitHubSignInURL,
		signIn: func(ctx context.Context, code, _, verifier string) (string, error) {
			return h.accounts.SignInWithGitHub(ctx, code, verifier)
		},
	}, {
		name:     "openid",
		declined: "The provider did not sign you in. Try again, or ask its admin to let you use Handoff.",
		address:  h.accounts.OpenIDSignInURL,
		signIn:   h.accounts.SignInWithOpenID,
	}}
}

func (h *accountHandlers) redirectTo(provider signInProvider) httpx.Handler {
	return func(c *gin.Context) error {
		state := rand.Text()
		verifier := rand.Text() + rand.Text()
		address, err := provider.address(c.Request.Context(), state, verifier)
		if err != nil {
			return h.finishSignIn(c, "", err)
		}
		if page := c.Query("return"); page != "" { // returnToPage checks that the page is on this site.
			h.cookies.Set(c, httpx.ReturnCookie, page, httpx.ReturnLife)
		}
		h.cookies.Set(c, provider.name, state+"."+verifier, attemptLife)
		httpx.Redirect(c, address)
		return nil
	}
}

func (h *accountHandlers) returnFrom(provider signInProvider) httpx.Handler {
	return func(c *gin.Context) error {
		state, verifier, begun := strings.Cut(h.cookies.Get(c, provider.name), ".")
		if !begun || !httpx.SameSecret(c.Query("state"), state) {
			return h.finishSignIn(c, "", httpx.NewProblem(http.StatusForbidden,
				"This sign-in did not begin in this browser, or took too long. Try again."))
		}
		h.cookies.Set(c, provider.name, "", -time.Second)
		if c.Query("code") == "" {
			return h.finishSignIn(c, "", httpx.NewProblem(http.StatusForbidden, provider.declined))
		}
		session, err := provider.signIn(c.Request.Context(), c.Query("code"), state, verifier)
		return h.finishSignIn(c, session, err)
	}
}
