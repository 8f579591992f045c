package web

import (
	"cmp"
	"context"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// requirement returns the permissions that a request needs. Each private route states one where it is registered.
type requirement func(*gin.Context) []access.Permission

// The requirements of most routes. A task is named by the path's :id, and a repository by its :owner and :repo.
var (
	// A signedIn route that lists tasks or repositories starts from Accessible or VisibleTasks.
	signedIn  = always(access.SignedIn())
	adminOnly = always(access.Admin())

	taskReader = onTask(store.Reader)
	taskWriter = onTask(store.Writer)
	taskAdmin  = onTask(store.RepositoryAdmin)

	repoReader = inRepository(store.Reader)
	repoWriter = inRepository(store.Writer)
	repoAdmin  = inRepository(store.RepositoryAdmin)
)

func always(needed access.Permission) requirement {
	return func(*gin.Context) []access.Permission { return []access.Permission{needed} }
}

func onTask(role store.Role) requirement {
	return func(c *gin.Context) []access.Permission {
		return []access.Permission{access.OnTask(c.Param("id"), role)}
	}
}

func inRepository(role store.Role) requirement {
	return func(c *gin.Context) []access.Permission {
		return []access.Permission{access.InRepository(string(scopeIn(c.Param)), role)}
	}
}

// repoAndTaskReader is for a path that names both a repository and a task.
func repoAndTaskReader(c *gin.Context) []access.Permission {
	return append(repoReader(c), taskReader(c)...)
}

// newTaskFormUser is for the form of a new task, which may start as a copy of another task.
func newTaskFormUser(c *gin.Context) []access.Permission {
	if original := c.Query("from"); original != "" {
		return []access.Permission{access.OnTask(original, store.Writer)}
	}
	return signedIn(c)
}

// newTaskSubmitter is for sending that form, which may take its agent options from another task.
func newTaskSubmitter(c *gin.Context) (needed []access.Permission) {
	if original := c.PostForm("options_of"); original != "" {
		needed = append(needed, access.OnTask(original, store.Reader))
	}
	return append(needed, access.InRepository(c.PostForm("repository"), store.Writer))
}

// queriedRepoReader is for a route that names its repository in the query.
func queriedRepoReader(c *gin.Context) []access.Permission {
	return []access.Permission{access.InRepository(c.Query("repository"), store.Reader)}
}

// permissionsFor returns what a request needs. A route that states nothing needs the permission that nobody has.
func (s *server) permissionsFor(c *gin.Context) []access.Permission {
	var needed []access.Permission
	if stated := s.requirements[routeOf(c)]; stated != nil {
		needed = stated(c)
	}
	if len(needed) == 0 {
		return []access.Permission{{}}
	}
	return needed
}

// authorize runs before every private route, and repeatedly during a stream.
func (s *server) authorize(c *gin.Context) error {
	v := visitorOf(c)
	for _, needed := range s.permissionsFor(c) {
		role, err := s.access.Check(c.Request.Context(), v.User, needed)
		if err != nil {
			return err
		}
		v.role = role
	}
	setVisitor(c, v)
	return nil
}

// reauthorize fails once the visitor is signed out, or has lost the access that the request needs.
func (s *server) reauthorize(c *gin.Context) error {
	v, err := s.lookUpVisitor(c)
	if err != nil {
		return err
	}
	setVisitor(c, v)
	return s.authorize(c)
}

// repositoriesFor returns the repositories in which the visitor has at least the role.
func (s *server) repositoriesFor(ctx context.Context, least store.Role) ([]repositoryState, store.Policies, error) {
	policies, policiesErr := s.store.Policies(ctx)
	accessible, err := s.access.Accessible(ctx, visitorIn(ctx).User)
	var states []repositoryState
	for _, repo := range accessible {
		if repo.Role >= least {
			stack := settings.StackOf(policies, repo.Repository)
			states = append(states, repositoryState{repo.Repository, stack.Agent(), repo.Role, stack})
		}
	}
	return states, policies, cmp.Or(err, policiesErr)
}
