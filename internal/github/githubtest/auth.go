package githubtest

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// caller is who sent a request: a user, an installation (whose user is the App's bot), or an App with its JWT.
type caller struct {
	user  User
	token *installationToken
	app   *App
	// through is the App to which the user signed in, if the token came from a sign-in.
	through *App
}

// authenticate identifies the caller. The token may be a bearer token, or the password of basic authentication, as git
// sends it.
func (s *Server) authenticate(r *http.Request) (caller, bool) {
	_, token, isBasic := r.BasicAuth()
	if !isBasic {
		_, token, _ = strings.Cut(r.Header.Get("Authorization"), " ")
	}
	for _, user := range s.users {
		if user.Token == token {
			return caller{user: user}, true
		}
	}
	for _, t := range s.tokens {
		if t.Value == token {
			return caller{user: t.from.app.Bot, token: t}, t.valid() && !t.lags()
		}
	}
	if signedIn, known := s.userTokens[token]; known {
		return caller{user: signedIn.user, through: signedIn.app}, !signedIn.expired
	}
	app := s.signerOf(token)
	return caller{app: app}, app != nil && strings.HasPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// longestJWTLifetime is how far in the future GitHub lets an App's JWT expire.
const longestJWTLifetime = 10 * time.Minute

// signerOf returns the App that signed a JWT, or nil if GitHub would refuse the JWT.
func (s *Server) signerOf(token string) *App {
	var app *App
	claims := jwt.MapClaims{}
	publicKey := func(*jwt.Token) (any, error) {
		// The issuer is the App's ID, as a number or a string, or its client ID.
		issuer := fmt.Sprint(claims["iss"])
		app = s.findApp(func(a *App) bool { return issuer == fmt.Sprint(a.ID) || issuer == a.ClientID })
		if app == nil || app.key == nil {
			return nil, jwt.ErrTokenInvalidIssuer
		}
		return app.key, nil
	}
	_, err := jwt.ParseWithClaims(token, claims, publicKey,
		jwt.WithValidMethods([]string{"RS256"}), jwt.WithExpirationRequired(), jwt.WithIssuedAt(), jwt.WithJSONNumber())
	if err != nil {
		return nil
	}
	// The parser has already checked the types of both claims.
	issued, _ := claims.GetIssuedAt()
	expires, _ := claims.GetExpirationTime()
	if issued == nil || time.Until(expires.Time) > longestJWTLifetime {
		return nil
	}
	return app
}

// accessTo returns the caller's access to a repository. An installation has Admin on the repositories that its token
// covers, and allows narrows that by the token's permissions.
func (who caller) accessTo(r *Repo) Permission {
	switch {
	case r == nil || who.app != nil:
		return None
	case who.token == nil:
		return r.effectivePermission(who.user.Login)
	case who.token.covers(r):
		return Admin
	}
	return None
}

func (who caller) allows(name, level string) bool {
	return who.token == nil || who.token.allows(name, level)
}

// appPermissions maps a part of a path below a repository to the permission that an installation needs for it. The
// first match counts.
var appPermissions = []struct{ part, name string }{
	{"/protection", "administration"},
	{"/actions/permissions", "administration"},
	{"/actions/", "actions"},
	{"/installation/", "metadata"},
	{"/rules/", "metadata"},
	{"/collaborators/", "metadata"},
	{"/check-runs", "checks"},
	{"/status", "statuses"},
	{"/pulls", "pull_requests"},
	{"/issues", "issues"},
	{"/labels", "issues"},
	{"/assignees", "issues"},
	{"/code-scanning", "security_events"},
	{"/secret-scanning", "secret_scanning_alerts"},
	{"/copilot", "copilot_agent_settings"},
	{"/", "contents"},
	{"", "metadata"},
}

// checkToken refuses an installation whose token lacks the route's permission.
func (c *call) checkToken(r route) (failure reply, failed bool) {
	var name string
	for _, candidate := range appPermissions {
		name = candidate.name
		if strings.Contains(strings.TrimPrefix(r.path, repoPath), candidate.part) {
			break
		}
	}
	if name == "issues" && c.issue != nil && c.issue.pull != nil {
		name = "pull_requests"
	}
	level := "write"
	if r.method == http.MethodGet {
		level = "read"
	}
	if c.allows(name, level) {
		return reply{}, false
	}
	c.header.Set("X-Accepted-GitHub-Permissions", name+"="+level)
	return notForIntegrations, true
}
