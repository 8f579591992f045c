// Package httpx holds what the pages, the API and the streams share about a request: who sent it, which permissions
// its route needs, and how an error becomes an HTTP response.
package httpx

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
)

// Routes registers handlers, and remembers which permissions each private route needs.
type Routes struct {
	// Public is for routes that anyone may use. The middleware of Private checks PermissionsFor on each request.
	Public, Private *gin.RouterGroup
	// Fail answers a request whose handler returned an error.
	Fail func(*gin.Context, error)

	// These are keyed by method and path, as in "GET /tasks/:id".
	requirements map[string]Requirement
	withUploads  map[string]bool
}

// Get registers a private GET route.
func (r *Routes) Get(path string, needs Requirement, h Handler) {
	r.Require(http.MethodGet, path, needs)
	r.Private.GET(path, r.Adapt(h))
}

// Post registers a private POST route.
func (r *Routes) Post(path string, needs Requirement, h Handler) {
	r.Require(http.MethodPost, path, needs)
	r.Private.POST(path, r.Adapt(h))
}

// Require states the requirement of a route that is added to Private directly.
func (r *Routes) Require(method, path string, needs Requirement) {
	if r.requirements == nil {
		r.requirements = map[string]Requirement{}
	}
	r.requirements[method+" "+path] = needs
}

// PermissionsFor returns what a request needs. A route that states nothing needs the permission that nobody has.
func (r *Routes) PermissionsFor(c *gin.Context) []access.Permission {
	var needed []access.Permission
	if stated := r.requirements[RouteOf(c)]; stated != nil {
		needed = stated(c)
	}
	if len(needed) == 0 {
		return []access.Permission{{}}
	}
	return needed
}

// Adapt turns a Handler into a gin handler that passes its error to Fail.
func (r *Routes) Adapt(h Handler) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := h(c); err != nil {
			r.Fail(c, err)
		}
	}
}
