package httpx

import (
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/store"
)

// Requirement returns the permissions that a request needs. Each private route states one where it is registered.
type Requirement func(*gin.Context) []access.Permission

// These are the requirements of most routes. The path's :id names a task, and its :owner and :repo name a repository.
var (
	// A route that needs only SignedIn must filter its lists with access.Checker's Accessible or VisibleTasks.
	SignedIn   = always(access.SignedIn())
	AnyAccount = always(access.AnyAccount())
	AdminOnly  = always(access.Admin())

	TaskReader = onTask(store.Reader)
	TaskWriter = onTask(store.Writer)
	TaskAdmin  = onTask(store.RepositoryAdmin)

	RepoReader = inRepository(store.Reader)
	RepoWriter = inRepository(store.Writer)
	RepoAdmin  = inRepository(store.RepositoryAdmin)
)

func always(needed access.Permission) Requirement {
	return func(*gin.Context) []access.Permission { return []access.Permission{needed} }
}

func onTask(role store.Role) Requirement {
	return func(c *gin.Context) []access.Permission {
		return []access.Permission{access.OnTask(c.Param("id"), role)}
	}
}

func inRepository(role store.Role) Requirement {
	return func(c *gin.Context) []access.Permission {
		return []access.Permission{access.InRepository(string(ScopeIn(c.Param)), role)}
	}
}
