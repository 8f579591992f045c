package web

import (
	"regexp"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/store"
)

// scopeRoute is where one level's settings are, in the API and among the pages.
type scopeRoute struct{ noun, api, pages string }

var (
	instanceRoute     = scopeRoute{"the instance", "/api", settingsPath}
	organizationRoute = scopeRoute{"an organization", "/api/orgs/{owner}", settingsPath + "/orgs/:owner"}
	repositoryRoute   = scopeRoute{"a repository", "/api/repos/{owner}/{repo}", settingsPath + "/repos/:owner/:repo"}

	policyRoutes = []scopeRoute{instanceRoute, organizationRoute, repositoryRoute}
	valueRoutes  = policyRoutes[1:]
)

// requirement is what it takes to read or change the settings at this level.
func (r scopeRoute) requirement() requirement {
	if r == repositoryRoute {
		return repoAdmin
	}
	return adminOnly
}

// scopeIn reads the scope from the parameters of any scopeRoute.
func scopeIn(parameter func(string) string) store.Scope {
	return store.Scope(strings.TrimSuffix(parameter("owner")+"/"+parameter("repo"), "/"))
}

// ScopePath is part of inputs that are the same at every level.
type ScopePath struct{ scope store.Scope }

// Resolve reads whichever parameters the level has.
func (p *ScopePath) Resolve(ctx huma.Context) []error {
	p.scope = scopeIn(ctx.Param)
	return nil
}

// operation describes a call at this level by a route such as "GET /policy".
func (r scopeRoute) operation(route string, status int, summary string) huma.Operation {
	op := operation(strings.Replace(route, " ", " "+r.api, 1), r.requirement(), status, summary+" of "+r.noun)
	for _, match := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(r.api, -1) {
		op.Parameters = append(op.Parameters,
			&huma.Param{Name: match[1], In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	return op
}
