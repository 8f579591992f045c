// Package delegate has the verbs with which people hand work to the agent and steer it.
//
// A verb turns a request down with an error of package refuse or package access, or with store.ErrNotFound.
// Any other error is Handoff's own fault. The same holds in the packages admin and review.
package delegate

import (
	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// Tasks has the verbs that start and steer a task.
type Tasks struct {
	Store        *store.Store
	Settings     *settings.Settings
	Access       *access.Checker
	Repositories *admin.Repositories
}

// Automations keeps the schedules on which tasks start by themselves, and runs them.
type Automations struct {
	Store        *store.Store
	Settings     *settings.Settings
	Access       *access.Checker
	Repositories *admin.Repositories
	Tasks        *Tasks
}
