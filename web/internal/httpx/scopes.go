package httpx

import (
	"strings"

	"github.com/handoff/handoff/internal/store"
)

// Level is where one level's settings are, in the API and among the pages.
type Level struct{ Noun, API, Pages string }

var (
	InstanceLevel     = Level{"the instance", "/api", SettingsPath}
	OrganizationLevel = Level{"an organization", "/api/orgs/{owner}", SettingsPath + "/orgs/:owner"}
	RepositoryLevel   = Level{"a repository", "/api/repos/{owner}/{repo}", SettingsPath + "/repos/:owner/:repo"}

	PolicyLevels = []Level{InstanceLevel, OrganizationLevel, RepositoryLevel}
	ValueLevels  = PolicyLevels[1:]
)

// Requirement is what it takes to read or change the settings at this level.
func (r Level) Requirement() Requirement {
	if r == RepositoryLevel {
		return RepoAdmin
	}
	return AdminOnly
}

// ScopeIn reads the scope from the parameters of any Level.
func ScopeIn(parameter func(string) string) store.Scope {
	return store.Scope(strings.TrimSuffix(parameter("owner")+"/"+parameter("repo"), "/"))
}

// SettingsPath is the address of the instance's settings page.
const SettingsPath = "/settings"
