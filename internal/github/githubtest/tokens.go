package githubtest

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Token is an installation token that the stand-in issued.
type Token struct {
	Value string
	// Repos is empty if the token is not limited to particular repositories.
	Repos       []string
	Permissions map[string]string
	Expires     time.Time
}

type installationToken struct {
	Token
	from *installation
	// refusals is how many more requests GitHub refuses, because the token has not reached all of its servers.
	refusals int
}

// Tokens returns every installation token so far, oldest first.
func (s *Server) Tokens() []Token {
	s.mu.Lock()
	defer s.mu.Unlock()
	return each(s.tokens, func(t *installationToken) Token { return t.Token })
}

// SetTokenLifetime sets how long later installation tokens last. The default is an hour.
func (s *Server) SetTokenLifetime(lifetime time.Duration) {
	s.mu.Lock()
	defer s.unlock()
	s.tokenLifetime = lifetime
}

// ExpireTokens makes every installation token expire now, earlier than its holder was told.
func (s *Server) ExpireTokens() {
	s.mu.Lock()
	defer s.unlock()
	for _, t := range s.tokens {
		t.Expires = time.Now()
	}
}

// SetTokenLag makes the first n requests with each later installation token get a 401.
func (s *Server) SetTokenLag(n int) {
	s.mu.Lock()
	defer s.unlock()
	s.tokenLag = n
}

func (t *installationToken) lags() bool {
	t.refusals--
	return t.refusals >= 0
}

func (t *installationToken) valid() bool {
	return time.Now().Before(t.Expires) && slices.Contains(t.from.app.installations, t.from)
}

func (t *installationToken) covers(r *Repo) bool {
	return t.from.suspended.IsZero() && slices.Contains(t.from.repos, r) &&
		(len(t.Repos) == 0 || slices.Contains(t.Repos, r.Name))
}

func (t *installationToken) allows(name, level string) bool {
	return includes(t.Permissions[name], level) && includes(t.from.app.permissions[name], level)
}

func includes(held, wanted string) bool { return held == wanted || held == "write" }

func listInstallations(c *call) reply {
	return ok(each(pageOf(c, c.app.installations), (*installation).json))
}

func getInstallation(c *call) reply {
	if in := c.app.installationOn(c.server.repo(c.PathValue("owner") + "/" + c.PathValue("repo"))); in != nil {
		return ok(in.json())
	}
	return notFound
}

func createToken(c *call) reply {
	at := slices.IndexFunc(c.app.installations,
		func(in *installation) bool { return c.pathHasID("installation_id", in.id) })
	if at < 0 {
		return notFound
	}
	in := c.app.installations[at]
	asked := c.input
	repos := filter(in.repos, func(r *Repo) bool {
		_, name, _ := strings.Cut(r.Name, "/")
		return containsFold(asked.Repositories, name) || slices.Contains(asked.RepositoryIDs, r.id)
	})
	switch {
	case !in.suspended.IsZero():
		return refuse(http.StatusForbidden, "This installation has been suspended")
	case len(repos) < len(asked.Repositories)+len(asked.RepositoryIDs):
		return refuse(http.StatusUnprocessableEntity,
			"There is at least one repository that does not exist or is not accessible to the parent installation.")
	}
	for name, level := range asked.Permissions {
		if !includes(c.app.permissions[name], level) {
			return refuse(http.StatusUnprocessableEntity,
				"The permissions requested are not granted to this installation.")
		}
	}
	permissions := maps.Clone(c.app.permissions)
	if len(asked.Permissions) > 0 {
		permissions = withMetadata(asked.Permissions)
	}
	token := &installationToken{from: in, refusals: c.server.tokenLag, Token: Token{
		Value: fmt.Sprintf("ghs_%d_%s.%s.%s", c.app.ID, rand.Text(), rand.Text(), rand.Text()),
		Repos: each(repos, func(r *Repo) string { return r.Name }), Permissions: permissions,
		Expires: time.Now().Add(c.server.tokenLifetime).UTC().Truncate(time.Second),
	}}
	c.server.tokens = append(c.server.tokens, token)
	return created(object{
		"token":                token.Value,
		"expires_at":           token.Expires,
		"permissions":          permissions,
		"repository_selection": "selected",
	})
}
