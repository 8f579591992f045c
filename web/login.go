package web

import (
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
)

const (
	sessionCookie = "session"
	// returnCookie holds the page that was asked for, since a sign-in link cannot know it.
	returnCookie = "return"
	returnLife   = time.Hour
)

type loginView struct {
	// HasToken makes the page post to its own address, so that a link preview's GET spends nothing.
	HasToken         bool
	Demo, WithGitHub bool
	Refusal          string
}

func (s *server) showLogin(c *gin.Context) error {
	if visitorOf(c).SignedIn() {
		s.returnToPage(c)
		return nil
	}
	return s.renderLogin(c, http.StatusOK, loginView{HasToken: c.Query("token") != ""})
}

func (s *server) renderLogin(c *gin.Context, status int, view loginView) error {
	connection, err := s.settings.GitHub(c.Request.Context())
	if err != nil {
		return err
	}
	view.Demo = s.options.Demo
	view.WithGitHub = connection.App != nil
	return s.page(c, status, "login", "Sign in", view)
}

func (s *server) signIn(c *gin.Context) error {
	session, err := s.accounts.SignIn(c.Request.Context(), c.Request.Form.Get("token"))
	return s.finishSignIn(c, session, err)
}

func (s *server) finishSignIn(c *gin.Context, session string, refusal error) error {
	if refusal != nil {
		p := problemOf(refusal)
		return s.renderLogin(c, p.Status, loginView{Refusal: p.Message})
	}
	s.setCookie(c, sessionCookie, session, access.SessionLife)
	s.returnToPage(c)
	return nil
}

func (s *server) signOut(c *gin.Context) error {
	if err := s.accounts.SignOut(c.Request.Context(), visitorOf(c).session); err != nil {
		return err
	}
	s.setCookie(c, sessionCookie, "", -time.Second)
	redirect(c, "/login")
	return nil
}

func (s *server) returnToPage(c *gin.Context) {
	page := s.cookie(c, returnCookie)
	// Nothing that a browser could read as another host passes.
	if onSite, _ := regexp.MatchString(`^/[\w?][\w/?=&%+.-]*$`, page); !onSite {
		page = "/"
	}
	s.setCookie(c, returnCookie, "", -time.Second)
	redirect(c, page)
}

// cookieName keeps the demo from signing anyone out of a real server on the same host: cookies ignore ports.
func (s *server) cookieName(name string) string {
	if s.options.Demo {
		return "handoff_demo_" + name
	}
	return "handoff_" + name
}

func (s *server) cookie(c *gin.Context, name string) string {
	value, _ := c.Cookie(s.cookieName(name))
	return value
}

func (s *server) setCookie(c *gin.Context, name, value string, life time.Duration) {
	secure := c.Request.TLS != nil || strings.HasPrefix(s.settings.Env.PublicURL, "https://")
	c.SetSameSite(http.SameSiteLaxMode)
	c.SetCookie(s.cookieName(name), value, int(life.Seconds()), "/", "", secure, true)
}
