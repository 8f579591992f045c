// Package access says who a person is, and decides what they may do.
//
// The actor is always an argument: the store.User who asks. The zero User is nobody, and has no permission.
// Each route states its Permission, which is checked before its handler runs. A service checks only what a route
// cannot know, such as each task of a bulk action, or a setting that is reserved for admins.
package access

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// ParallelLookups is how many roles to ask GitHub for at once. It stays well below GitHub's secondary rate limit.
const ParallelLookups = 8

// Checker decides who may do what. It is safe for concurrent use.
type Checker struct {
	Store    *store.Store
	Settings *settings.Settings
	// PermissionLife is how long a role that GitHub reported is cached. Zero means a minute. Tests shorten it.
	PermissionLife time.Duration

	listings answers[account, listing]
	lookups  answers[lookupKey, store.Role]
	// members has the account IDs of each team, by "org/team".
	members answers[string, []int64]
	// renewals has the last attempt to ask the OpenID Connect provider about each person.
	renewals answers[int64, struct{}]
	// allowance limits the lookups that are made for lists.
	allowance     *rate.Limiter
	allowanceOnce sync.Once
	// admittedBy maps an account to the name of the repository that last admitted it.
	admittedBy sync.Map
	doubts     doubts
}

// Permission is what an actor needs in order to do something. Nobody has the zero Permission.
type Permission struct {
	kind permissionKind
	// role is needed in the repository that repo names, or in the repository of the task that taskID names.
	role         store.Role
	repo, taskID string
}

type permissionKind int

const (
	anyAccount permissionKind = iota + 1
	admittedAccount
	instanceAdmin
	repositoryRole
)

// AnyAccount is the permission that every account has, even one that has lost all of its access.
func AnyAccount() Permission { return Permission{kind: anyAccount} }

// SignedIn is the permission of admins, of invited people, and of those who have a role in an enabled repository.
func SignedIn() Permission { return Permission{kind: admittedAccount} }

// Admin is the permission that only the admins of the whole instance have.
func Admin() Permission { return Permission{kind: instanceAdmin} }

// InRepository is the permission of those who have at least the role in a repository.
func InRepository(name string, role store.Role) Permission {
	return Permission{kind: repositoryRole, role: role, repo: name}
}

// OnTask is the permission of those who have at least the role in a task's repository.
func OnTask(id string, role store.Role) Permission {
	return Permission{kind: repositoryRole, role: role, taskID: id}
}

// ErrHidden refuses an actor who has no role in a repository. It does not reveal whether the repository exists.
var ErrHidden = fmt.Errorf("that was %w. It may not exist, or you may not have access to it", store.ErrNotFound)

// DeniedError refuses an actor, and says which permission they lack.
type DeniedError struct{ Message string }

func (e *DeniedError) Error() string { return e.Message }

// IsRefusal reports whether an error of Check is its decision, and not a failure to decide.
func IsRefusal(err error) bool {
	_, denied := errors.AsType[*DeniedError](err)
	return denied || errors.Is(err, ErrHidden)
}

// Check returns ErrHidden or a *DeniedError unless the actor has the permission.
// For a permission in a repository, it also returns the actor's role there.
//
// While GitHub cannot be reached, a role that was kept still allows reading. For all else Check returns ErrUnreachable.
func (c *Checker) Check(ctx context.Context, actor store.User, needed Permission) (store.Role, error) {
	if actor.ID != 0 && needed.kind == admittedAccount {
		return store.NoRole, c.admit(ctx, actor)
	}
	role, err := c.roleFor(ctx, actor, needed)
	if errors.Is(err, ErrUnreachable) && role != store.NoRole && needed.role == store.Reader {
		c.doubts.note(actor, Unreachable)
		return role, nil
	}
	if err != nil {
		return store.NoRole, fmt.Errorf("looking up a role: %w", err)
	}
	return role, decide(actor, role, needed)
}

// IsAdmin reports whether the actor has the Admin permission. It reads nothing, so a transaction may call it.
func IsAdmin(actor store.User) bool { return decide(actor, store.NoRole, Admin()) == nil }

// decide is the whole rule of access. The role is the actor's in the repository that the permission is about.
func decide(actor store.User, role store.Role, needed Permission) error {
	switch {
	case actor.ID == 0:
		return &DeniedError{"Sign in to do this."}
	case needed.kind == 0:
		return &DeniedError{"Nobody can do this, because Handoff does not say which permission it needs."}
	case actor.IsAdmin, needed.kind == anyAccount:
		return nil
	case needed.kind == instanceAdmin:
		return &DeniedError{"Only an admin of Handoff can do this."}
	case role == store.NoRole:
		return ErrHidden
	case role < needed.role:
		return &DeniedError{
			fmt.Sprintf("This needs %s access to the repository, and you have %s access.", needed.role, role),
		}
	}
	return nil
}

// roleFor returns the actor's role in the repository that a permission is about, if there is one.
func (c *Checker) roleFor(ctx context.Context, actor store.User, needed Permission) (store.Role, error) {
	switch {
	case actor.ID == 0 || needed.kind != repositoryRole:
		return store.NoRole, nil
	case IsAdmin(actor):
		return store.RepositoryAdmin, nil
	case needed.taskID == "":
		return c.roleIn(ctx, actor, needed.repo)
	}
	t, err := c.Store.Task(ctx, needed.taskID)
	if errors.Is(err, store.ErrNotFound) {
		return store.NoRole, nil
	}
	if err != nil {
		return store.NoRole, err
	}
	return c.roleIn(ctx, actor, t.Repo)
}
