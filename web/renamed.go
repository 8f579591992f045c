package web

import (
	"context"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

// redirectFromFormerName sends a request whose path or filter has a repository's former name to the same address with
// its current name.
func (s *server) redirectFromFormerName(c *gin.Context) error {
	ctx := c.Request.Context()
	user := httpx.VisitorOf(c).User
	address := *c.Request.URL
	current, err := s.currentName(ctx, user, string(httpx.ScopeIn(c.Param)))
	if err != nil {
		return err
	}
	if current != "" {
		address.Path = withName(address.Path, c.FullPath(), current)
		address.RawPath = ""
	}
	query := address.Query()
	for _, filter := range []string{"repo", "repository"} {
		current, err := s.currentName(ctx, user, query.Get(filter))
		if err != nil {
			return err
		}
		if current != "" {
			query.Set(filter, current)
			address.RawQuery = query.Encode()
		}
	}
	if address != *c.Request.URL {
		// It is temporary, because another repository can take the name. It also keeps the method and the body.
		c.Redirect(http.StatusTemporaryRedirect, address.RequestURI())
		c.Abort()
	}
	return nil
}

// currentName returns what a repository that was called former is called now, or "". Someone who cannot read the
// repository does not learn its name.
func (s *server) currentName(ctx context.Context, user store.User, former string) (string, error) {
	if !store.Scope(former).IsRepository() {
		return "", nil
	}
	current, err := s.store.CurrentName(ctx, former)
	if err != nil || current == "" {
		return "", err
	}
	if _, refusal := s.access.Check(ctx, user, access.InRepository(current, store.Reader)); refusal != nil {
		current = ""
	}
	return current, nil
}

// withName puts a repository's name in a path, where its route has :owner/:repo.
func withName(path, route, name string) string {
	before, _, _ := strings.Cut(route, ":owner")
	at := strings.Count(before, "/")
	segments := strings.Split(path, "/")
	segments[at], segments[at+1], _ = strings.Cut(name, "/")
	return strings.Join(segments, "/")
}
