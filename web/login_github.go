package web

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"
)

const (
	// githubCookie ties a sign-in to the browser that began it. It holds the state and PKCE's verifier.
	githubCookie     = "github"
	githubCookieLife = 15 * time.Minute
)

func (s *server) leaveForGitHub(c *gin.Context) error {
	state := rand.Text()
	verifier := rand.Text() + rand.Text()
	address, err := s.accounts.GitHubSignInURL(c.Request.Context(), state, verifier)
	if err != nil {
		return s.finishSignIn(c, "", err)
	}
	if page := c.Query("return"); page != "" { // returnToPage takes only a page of this site.
		s.setCookie(c, returnCookie, page, returnLife)
	}
	s.setCookie(c, githubCookie, state+"."+verifier, githubCookieLife)
	redirect(c, address)
	return nil
}

func (s *server) returnFromGitHub(c *gin.Context) error {
	state, verifier, begun := strings.Cut(s.cookie(c, githubCookie), ".")
	if !begun || !sameSecret(c.Query("state"), state) {
		return s.finishSignIn(c, "", newProblem(http.StatusForbidden,
			"This sign-in did not begin in this browser, or took too long. Try again."))
	}
	s.setCookie(c, githubCookie, "", -time.Second)
	if c.Query("code") == "" {
		return s.finishSignIn(c, "", newProblem(http.StatusForbidden,
			"GitHub did not sign you in. Try again, and authorize the App when it asks."))
	}
	session, err := s.accounts.SignInWithGitHub(c.Request.Context(), c.Query("code"), verifier)
	return s.finishSignIn(c, session, err)
}
