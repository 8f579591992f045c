package web

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/store"
)

const csrfHeader = "X-CSRF-Token"

// visitor is who sent a request. Its zero value is someone who is signed out.
type visitor struct {
	store.User
	// session is the cookie's token. It is empty for a bearer.
	session string
	// operator means that HANDOFF_ADMIN_TOKEN was sent.
	operator bool
	// role is what authorize found.
	role store.Role
}

// Role is the visitor's in the repository that the request is about.
func (v visitor) Role() store.Role {
	if v.IsAdmin {
		return store.RepositoryAdmin
	}
	return v.role
}

// CanWrite reports whether the visitor may change the tasks of the request's repository.
func (v visitor) CanWrite() bool { return v.Role() >= store.Writer }

// CanConfigure reports whether the visitor may change that repository's settings.
func (v visitor) CanConfigure() bool { return v.Role() == store.RepositoryAdmin }

// SignedIn reports whether the visitor is known.
func (v visitor) SignedIn() bool { return v.ID != 0 }

// CSRF is the token for the session's forms. The session's own token cannot be worked out from it.
func (v visitor) CSRF() string { return fmt.Sprintf("%x", sha256.Sum256([]byte("csrf "+v.session))) }

type visitorKey struct{}

const firstContextKey = "first context"

func visitorIn(ctx context.Context) visitor {
	v, _ := ctx.Value(visitorKey{}).(visitor)
	return v
}

func visitorOf(c *gin.Context) visitor { return visitorIn(c.Request.Context()) }

func (s *server) identify(c *gin.Context) error {
	v, err := s.lookUpVisitor(c)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	setVisitor(c, v)
	return err
}

// setVisitor starts from the request's first context each time, so that a long stream does not pile up values.
func setVisitor(c *gin.Context, v visitor) {
	first, seen := c.Value(firstContextKey).(context.Context)
	if !seen {
		first = c.Request.Context()
		c.Set(firstContextKey, first)
	}
	via := audit.ViaAPI
	if v.session != "" {
		via = audit.ViaBrowser
	}
	if v.SignedIn() {
		first = audit.By(first, v.Acting(via))
	}
	c.Request = c.Request.WithContext(context.WithValue(first, visitorKey{}, v))
}

// lookUpVisitor gives store.ErrNotFound for missing or wrong credentials.
func (s *server) lookUpVisitor(c *gin.Context) (v visitor, err error) {
	ctx := c.Request.Context()
	scheme, token, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	// GitHub's clients say either. Any other scheme is meant for a proxy.
	if isAPI(c) && (strings.EqualFold(scheme, "Bearer") || strings.EqualFold(scheme, "token")) {
		token = strings.TrimSpace(token)
		if s.options.AdminToken != "" && sameSecret(token, s.options.AdminToken) {
			v.operator = true
			v.User, err = s.store.FirstAdmin(ctx)
		} else {
			v.User, err = s.store.UseAPIToken(ctx, token)
		}
		return v, err
	}
	v.session = s.cookie(c, sessionCookie)
	if v.session == "" {
		return v, store.ErrNotFound
	}
	v.User, err = s.store.TokenUser(ctx, store.BrowserSession, v.session)
	return v, err
}

// sameSecret compares hashes, so that not even a length shows in the time it takes.
func sameSecret(given, wanted string) bool {
	a := sha256.Sum256([]byte(given))
	b := sha256.Sum256([]byte(wanted))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

func (s *server) requireUser(c *gin.Context) error {
	switch mode := c.GetHeader("Sec-Fetch-Mode"); {
	case visitorOf(c).SignedIn():
		return nil
	case isAPI(c):
		c.Header("WWW-Authenticate", "Bearer")
		return newProblem(
			http.StatusUnauthorized,
			"The credentials are missing or wrong. Send “Authorization: Bearer” with a token from your account page, or the server's HANDOFF_ADMIN_TOKEN.",
		)
	case c.Request.Method != http.MethodGet || wantsStream(c) || mode != "" && mode != "navigate":
		return newProblem(http.StatusUnauthorized, "You are signed out. Sign in, then try again.")
	}
	s.setCookie(c, returnCookie, c.Request.URL.RequestURI(), returnLife)
	redirect(c, "/login")
	return nil
}

// requireCSRFToken guards what a cookie alone would allow. A browser never adds a bearer token by itself.
func requireCSRFToken(c *gin.Context) error {
	v := visitorOf(c)
	if c.Request.Method == http.MethodGet || v.session == "" ||
		sameSecret(c.Request.PostForm.Get("csrf"), v.CSRF()) || sameSecret(c.GetHeader(csrfHeader), v.CSRF()) {
		return nil
	}
	return newProblem(http.StatusForbidden,
		"The request lacks this session's CSRF token. Reload the page and send it again.")
}
