package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// personalRoutes are about no one repository, and open to whoever is signed in. Those that list
// anything start from Accessible or VisibleTasks.
var personalRoutes = []string{
	"GET /", "GET /live", "GET /api/agents/tasks", "GET /api/repos", "GET /api/models",
	"GET " + insightsPath, "GET /api/insights",
	"POST " + bulkPath, "POST " + bulkRoute, // Bulk checks each task.
	"POST /logout", "GET " + accountPath, "POST " + accountPath,
}

// readableSettings are the routes among a repository's settings that are for all of its readers.
var readableSettings = []string{"GET /api/repos/:owner/:repo", "GET /api/repos/:owner/:repo/agents"}

// claim is a role that a request needs, in a repository that it names or in that of a task.
type claim struct {
	repo, taskID string
	role         store.Role
}

// claimsOf is the whole rule of access. It goes by the shape of the route, so a new one is covered
// as it is added. A route that it does not know is for instance admins.
func claimsOf(c *gin.Context) (claims []claim, known bool) {
	path := c.FullPath()
	toUse := store.Writer
	route := c.Request.Method + " " + path
	if c.Request.Method == http.MethodGet {
		toUse = store.Reader
	}
	switch route {
	case "GET /tasks/new":
		if from := c.Query("from"); from != "" {
			claims = append(claims, claim{taskID: from, role: store.Writer})
		}
		return claims, true
	case "POST /tasks/new":
		if original := c.PostForm("options_of"); original != "" {
			claims = append(claims, claim{taskID: original, role: store.Reader})
		}
		return append(claims, claim{repo: c.PostForm("repository"), role: store.Writer}), true
	case "GET /tasks/new/agents":
		return []claim{{repo: c.Query("repository"), role: store.Reader}}, true
	}
	if strings.Contains(path, "/:owner/:repo") {
		needed := store.RepositoryAdmin
		if strings.HasPrefix(path, "/api/agents/") || strings.HasPrefix(path, recordsPath) ||
			slices.Contains(readableSettings, route) {
			needed = toUse
		}
		claims = append(claims, claim{repo: string(scopeIn(c.Param)), role: needed})
	}
	if strings.HasSuffix(path, assigneesRoute) {
		toUse = store.Writer
	}
	if strings.HasSuffix(path, allowRoute) {
		toUse = store.RepositoryAdmin
	}
	if strings.Contains(path, "/tasks/:id") {
		claims = append(claims, claim{taskID: c.Param("id"), role: toUse})
	}
	return claims, claims != nil || slices.Contains(personalRoutes, route)
}

// authorize runs before every private route, and again and again during a stream.
func (s *server) authorize(c *gin.Context) error {
	v := visitorOf(c)
	if v.IsAdmin {
		return nil
	}
	claims, known := claimsOf(c)
	if !known {
		return newProblem(http.StatusForbidden, "Only an admin of Handoff can do this.")
	}
	for _, claim := range claims {
		role, err := s.roleFor(c.Request.Context(), v.User, claim)
		switch {
		case err != nil:
			return err
		case role == store.NoRole:
			return newProblem(http.StatusNotFound,
				"That was not found. It may not exist, or you may not have access to it.")
		case role < claim.role:
			return newProblem(http.StatusForbidden,
				"This needs "+claim.role.String()+" access to the repository, and you have "+role.String()+" access.")
		}
		v.role = role
	}
	setVisitor(c, v)
	return nil
}

func (s *server) roleFor(ctx context.Context, user store.User, c claim) (store.Role, error) {
	if c.taskID == "" {
		return s.Role(ctx, user, c.repo)
	}
	t, err := s.Store.Task(ctx, c.taskID)
	if errors.Is(err, store.ErrNotFound) {
		return store.NoRole, nil
	}
	if err != nil {
		return store.NoRole, err
	}
	return s.Role(ctx, user, t.Repo)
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
	policies, policiesErr := s.Store.Policies(ctx)
	accessible, err := s.Accessible(ctx, visitorIn(ctx).User)
	var states []repositoryState
	for _, repo := range accessible {
		if repo.Role >= least {
			stack := settings.StackOf(policies, repo.Repository)
			states = append(states, repositoryState{repo.Repository, stack.Agent(), repo.Role, stack})
		}
	}
	return states, policies, cmp.Or(err, policiesErr)
}
