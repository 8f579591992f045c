package httpx

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Visitor is the person who sent a request. The zero Visitor is signed out.
type Visitor struct {
	store.User
	// Session is the token in the session cookie. It is empty if the request used a bearer token.
	Session string
	// TokenExpires is when the request's API token expires, if it has one that does.
	TokenExpires time.Time
	// Operator means that the request used HANDOFF_ADMIN_TOKEN.
	Operator bool
	// NotAdmitted means that the visitor is signed in, but has no role anywhere, and so can only sign out.
	NotAdmitted bool
	// Refusal says why the visitor is signed out, if their credentials are known but cannot be used now.
	Refusal error
	// GrantedRole is the role that the access check found, in the repository that the request is about.
	GrantedRole store.Role
}

// Role returns the visitor's role in the repository that the request is about.
func (v Visitor) Role() store.Role {
	if v.IsAdmin {
		return store.RepositoryAdmin
	}
	return v.GrantedRole
}

// CanWrite reports whether the visitor may change the tasks of the request's repository.
func (v Visitor) CanWrite() bool { return v.Role() >= store.Writer }

// CanConfigure reports whether the visitor may change the settings of the request's repository.
func (v Visitor) CanConfigure() bool { return v.Role() == store.RepositoryAdmin }

// SignedIn reports whether the visitor is known.
func (v Visitor) SignedIn() bool { return v.ID != 0 }

// CSRF returns the token that the session's forms must send. The session's token cannot be derived from it.
func (v Visitor) CSRF() string { return fmt.Sprintf("%x", sha256.Sum256([]byte("csrf "+v.Session))) }

type visitorKey struct{}

// baseContextKey is where gin keeps the request's context as it was before SetVisitor first wrapped it.
const baseContextKey = "first context"

// VisitorIn returns the visitor of the request that a context belongs to.
func VisitorIn(ctx context.Context) Visitor {
	v, _ := ctx.Value(visitorKey{}).(Visitor)
	return v
}

// VisitorOf returns the visitor who sent a request.
func VisitorOf(c *gin.Context) Visitor { return VisitorIn(c.Request.Context()) }

// SetVisitor stores the visitor in the request's context, and names them as the actor for the audit log. It always
// wraps the original context, because a stream calls it every few seconds and the chain would grow.
func SetVisitor(c *gin.Context, v Visitor) {
	base, seen := c.Value(baseContextKey).(context.Context)
	if !seen {
		base = c.Request.Context()
		c.Set(baseContextKey, base)
	}
	via := audit.ViaAPI
	if v.Session != "" {
		via = audit.ViaBrowser
	}
	if v.SignedIn() {
		base = audit.By(base, v.Acting(via))
	}
	c.Request = c.Request.WithContext(context.WithValue(base, visitorKey{}, v))
}

// SameSecret compares two secrets in constant time. It hashes them first, so that timing does not reveal a length.
func SameSecret(given, wanted string) bool {
	a := sha256.Sum256([]byte(given))
	b := sha256.Sum256([]byte(wanted))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

// HasClaimed reports whether the visitor has claimed the task.
func (v Visitor) HasClaimed(t task.Task) bool { return v.Is(t.Claimant) }
