// Package admin changes the settings of the instance, of organizations and of repositories.
//
// The caller must have checked that the actor administers the scope. A method that takes the actor also refuses a
// repository's admin the settings that are reserved for the admins of the instance.
package admin

import (
	"time"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/identity"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

// testTimeout bounds each test of a model, a token or a repository.
const testTimeout = 45 * time.Second

// Repositories changes the settings of repositories, and the policy at every level above them.
type Repositories struct {
	Identities *identity.Tracker
	Store      *store.Store
	Settings   *settings.Settings
}

// Values changes secrets and variables.
type Values struct {
	Store        *store.Store
	Settings     *settings.Settings
	Repositories *Repositories
}

// Budgets changes the budgets of the instance and of repositories.
type Budgets struct {
	Store        *store.Store
	Repositories *Repositories
}

// Models changes the models that tasks can use, and their prices.
type Models struct {
	Store    *store.Store
	Settings *settings.Settings
}

// People invites and removes people, and changes their roles.
type People struct {
	Store    *store.Store
	Access   *access.Checker
	Accounts *access.Accounts
}

// Instance changes the connection to GitHub, the MCP catalogue and the outgoing webhooks.
type Instance struct {
	Store    *store.Store
	Settings *settings.Settings
	Access   *access.Checker
}

// set stores *value in *setting. A nil value keeps the setting.
func set[T any](setting, value *T) {
	if value != nil {
		*setting = *value
	}
}

// setPasted is like set, for text that a person pasted, which it tidies first.
func setPasted(setting, text *string) {
	if text != nil {
		*setting = untrusted.Pasted(*text)
	}
}
