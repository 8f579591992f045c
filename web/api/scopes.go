package api

import (
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

// ScopePath is the instance, organization or repository that a path names.
type ScopePath struct{ scope store.Scope }

// Resolve reads the owner and repo parameters, if the path has them. huma calls it.
func (p *ScopePath) Resolve(ctx huma.Context) []error {
	p.scope = httpx.ScopeIn(ctx.Param)
	return nil
}

var pathParameter = lazyregexp.New(`\{(\w+)\}`)

// scopedOperation describes an operation at one level. The route is relative to the level, such as "GET /policy".
func scopedOperation(level httpx.Level, route string, status int, summary string) huma.Operation {
	route = strings.Replace(route, " ", " "+level.API, 1)
	op := operation(route, level.Requirement(), status, summary+" of "+level.Noun)
	for _, match := range pathParameter.FindAllStringSubmatch(level.API, -1) {
		op.Parameters = append(op.Parameters,
			&huma.Param{Name: match[1], In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	return op
}
