// Package delegate has what people do to hand work to the agent and to steer it.
//
// A method turns a request down with an error from package refuse or package access, or with store.ErrNotFound. Any
// other error is an internal failure. The same is true in the packages admin and review.
package delegate

import (
	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace/firewall"
)

// Tasks starts and steers tasks.
type Tasks struct {
	Store        *store.Store
	Settings     *settings.Settings
	Access       *access.Checker
	Repositories *admin.Repositories
	// Resolver looks up a blocked host that someone wants to allow.
	Resolver firewall.Resolver
}

// Automations keeps the schedules on which tasks start by themselves, and runs them.
type Automations struct {
	Store        *store.Store
	Settings     *settings.Settings
	Access       *access.Checker
	Repositories *admin.Repositories
	Tasks        *Tasks
}
