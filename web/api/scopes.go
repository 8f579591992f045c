package api

import (
	"regexp"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

// ScopePath is part of inputs that are the same at every level.
type ScopePath struct{ scope store.Scope }

// Resolve reads whichever parameters the level has.
func (p *ScopePath) Resolve(ctx huma.Context) []error {
	p.scope = httpx.ScopeIn(ctx.Param)
	return nil
}

// scopedOperation describes a call at this level by a route such as "GET /policy".
func scopedOperation(r httpx.Level, route string, status int, summary string) huma.Operation {
	route = strings.Replace(route, " ", " "+r.API, 1)
	op := operation(route, r.Requirement(), status, summary+" of "+r.Noun)
	for _, match := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(r.API, -1) {
		op.Parameters = append(op.Parameters,
			&huma.Param{Name: match[1], In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
	}
	return op
}
