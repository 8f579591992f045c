package httpx

import (
	"strings"

	"github.com/handoff/handoff/internal/store"
)

// Level is the instance, an organization or a repository, with the paths of its settings in the API and the pages.
type Level struct{ Noun, API, Pages string }

// These are the three levels. Policy can be set at all of them, and secrets and variables at the lower two.
var (
	InstanceLevel     = Level{"the instance", "/api", SettingsPath}
	OrganizationLevel = Level{"an organization", "/api/orgs/{owner}", SettingsPath + "/orgs/:owner"}
	RepositoryLevel   = Level{"a repository", "/api/repos/{owner}/{repo}", SettingsPath + "/repos/:owner/:repo"}

	PolicyLevels = []Level{InstanceLevel, OrganizationLevel, RepositoryLevel}
	ValueLevels  = PolicyLevels[1:]
)

// Requirement returns what a visitor needs in order to read or change the settings at this level.
func (l Level) Requirement() Requirement {
	if l == RepositoryLevel {
		return RepoAdmin
	}
	return AdminOnly
}

// ScopeIn returns the scope that a route's owner and repo parameters name. With neither, it is the instance.
func ScopeIn(parameter func(string) string) store.Scope {
	return store.Scope(strings.TrimSuffix(parameter("owner")+"/"+parameter("repo"), "/"))
}

// SettingsPath is the address of the instance's settings page.
const SettingsPath = "/settings"
