package web

import (
	"errors"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

const (
	csrfHeader = "X-CSRF-Token"
	// doubtHeader says that GitHub has not confirmed the access that a response is based on.
	doubtHeader = "X-Handoff-Access"
)

// identify stores the request's visitor. With missing or wrong credentials, the visitor is signed out.
func (s *server) identify(c *gin.Context) error {
	v, err := s.lookUpVisitor(c)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	// The pages that need no sign-in must still work, so these wait for requireUser.
	if errors.Is(err, store.ErrHeld) || errors.Is(err, access.ErrLapsed) ||
		errors.Is(err, access.ErrProviderUnreachable) {
		httpx.SetVisitor(c, httpx.Visitor{Refusal: err})
		return nil
	}
	httpx.SetVisitor(c, v)
	return err
}

// lookUpVisitor returns store.ErrNotFound for missing or wrong credentials.
func (s *server) lookUpVisitor(c *gin.Context) (httpx.Visitor, error) {
	v, err := s.readCredentials(c)
	if err == nil {
		v.User, err = s.access.Current(c.Request.Context(), v.User)
	}
	return v, err
}

func (s *server) readCredentials(c *gin.Context) (v httpx.Visitor, err error) {
	ctx := c.Request.Context()
	scheme, token, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	// GitHub's clients send "Bearer" or "token". Any other scheme is meant for a proxy, so the cookie is used.
	if httpx.IsAPI(c) && (strings.EqualFold(scheme, "Bearer") || strings.EqualFold(scheme, "token")) {
		token = strings.TrimSpace(token)
		if s.adminToken != "" && httpx.SameSecret(token, s.adminToken) {
			v.Operator = true
			v.User, err = s.store.FirstAdmin(ctx)
		} else {
			v.User, v.TokenExpires, err = s.store.UseAPIToken(ctx, token)
		}
		return v, err
	}
	v.Session = s.cookies.Get(c, httpx.SessionCookie)
	if v.Session == "" {
		return v, store.ErrNotFound
	}
	v.User, err = s.store.TokenUser(ctx, store.BrowserSession, v.Session)
	return v, err
}

// requireUser refuses a visitor who is signed out. A browser that opens a page is redirected to sign in.
func (s *server) requireUser(c *gin.Context) error {
	mode := c.GetHeader("Sec-Fetch-Mode")
	switch {
	case httpx.VisitorOf(c).SignedIn():
		return nil
	case httpx.VisitorOf(c).Refusal != nil:
		return httpx.VisitorOf(c).Refusal
	case httpx.IsAPI(c):
		c.Header("WWW-Authenticate", "Bearer")
		return httpx.NewProblem(http.StatusUnauthorized,
			"The credentials are missing, wrong or expired. Send “Authorization: "+
				"Bearer” with a token from your account page, or the server's HANDOFF_ADMIN_TOKEN.")
	case httpx.WantsStream(c) || mode != "" && mode != "navigate":
		return httpx.NewProblem(http.StatusUnauthorized, "You are signed out. Sign in, then try again.")
	case c.Request.Method != http.MethodGet:
		s.cookies.Set(c, httpx.ReturnCookie, httpx.PageOfForm(c), httpx.ReturnLife)
		return httpx.NewProblem(http.StatusUnauthorized,
			"You are signed out, so nothing was sent. Sign in, then try again. This tab keeps what you typed.")
	}
	s.cookies.Set(c, httpx.ReturnCookie, c.Request.URL.RequestURI(), httpx.ReturnLife)
	httpx.Redirect(c, "/login")
	return nil
}

// requireCSRFToken refuses a change that is authenticated by a cookie and lacks the CSRF token. Requests with a bearer
// token need no such check, because a browser never adds one by itself.
func requireCSRFToken(c *gin.Context) error {
	v := httpx.VisitorOf(c)
	if c.Request.Method == http.MethodGet || v.Session == "" ||
		httpx.SameSecret(c.Request.PostForm.Get("csrf"), v.CSRF()) ||
		httpx.SameSecret(c.GetHeader(csrfHeader), v.CSRF()) {
		return nil
	}
	return httpx.NewProblem(http.StatusForbidden,
		"Nothing was sent, because the page is from an earlier sign-in and lacks this session's CSRF token. "+
			"Load the page again, then send it again.")
}

// authorize checks each permission that the route requires. It runs before every private route, and repeatedly during a
// stream.
func (s *server) authorize(c *gin.Context) error {
	v := httpx.VisitorOf(c)
	for _, needed := range s.routes.PermissionsFor(c) {
		role, err := s.access.Check(c.Request.Context(), v.User, needed)
		if err != nil {
			v.NotAdmitted = access.IsNotAdmitted(err)
			httpx.SetVisitor(c, v)
			return err
		}
		v.GrantedRole = role
	}
	c.Header(doubtHeader, string(s.access.DoubtAbout(v.User)))
	httpx.SetVisitor(c, v)
	return nil
}

// reauthorize fails once the visitor is signed out, or has lost the access that the request needs.
func (s *server) reauthorize(c *gin.Context) error {
	v, err := s.lookUpVisitor(c)
	if err != nil {
		return err
	}
	httpx.SetVisitor(c, v)
	return s.authorize(c)
}
