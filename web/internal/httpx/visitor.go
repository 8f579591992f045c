package httpx

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Visitor is who sent a request. Its zero value is someone who is signed out.
type Visitor struct {
	store.User
	// Session is the cookie's token. It is empty for a bearer.
	Session string
	// Operator means that HANDOFF_ADMIN_TOKEN was sent.
	Operator bool
	// GrantedRole is what authorize found.
	GrantedRole store.Role
}

// Role is the visitor's in the repository that the request is about.
func (v Visitor) Role() store.Role {
	if v.IsAdmin {
		return store.RepositoryAdmin
	}
	return v.GrantedRole
}

// CanWrite reports whether the visitor may change the tasks of the request's repository.
func (v Visitor) CanWrite() bool { return v.Role() >= store.Writer }

// CanConfigure reports whether the visitor may change that repository's settings.
func (v Visitor) CanConfigure() bool { return v.Role() == store.RepositoryAdmin }

// SignedIn reports whether the visitor is known.
func (v Visitor) SignedIn() bool { return v.ID != 0 }

// CSRF is the token for the session's forms. The session's own token cannot be worked out from it.
func (v Visitor) CSRF() string { return fmt.Sprintf("%x", sha256.Sum256([]byte("csrf "+v.Session))) }

type visitorKey struct{}

const baseContextKey = "first context"

func VisitorIn(ctx context.Context) Visitor {
	v, _ := ctx.Value(visitorKey{}).(Visitor)
	return v
}

func VisitorOf(c *gin.Context) Visitor { return VisitorIn(c.Request.Context()) }

// SetVisitor starts from the request's first context each time, so that a long stream does not pile up values.
func SetVisitor(c *gin.Context, v Visitor) {
	first, seen := c.Value(baseContextKey).(context.Context)
	if !seen {
		first = c.Request.Context()
		c.Set(baseContextKey, first)
	}
	via := audit.ViaAPI
	if v.Session != "" {
		via = audit.ViaBrowser
	}
	if v.SignedIn() {
		first = audit.By(first, v.Acting(via))
	}
	c.Request = c.Request.WithContext(context.WithValue(first, visitorKey{}, v))
}

// SameSecret compares hashes, so that not even a length shows in the time it takes.
func SameSecret(given, wanted string) bool {
	a := sha256.Sum256([]byte(given))
	b := sha256.Sum256([]byte(wanted))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

// HasClaimed reports whether the visitor has claimed the task.
func (v Visitor) HasClaimed(t task.Task) bool { return v.Is(t.Claimant) }
