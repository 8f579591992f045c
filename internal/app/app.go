// Package app builds the services that the web server, the worker and the commands call.
package app

import (
	"net"
	"time"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/identity"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/trigger"
)

// Services holds one of each service. They share a store, the settings and the cache of GitHub's permissions.
type Services struct {
	Store    *store.Store
	Settings *settings.Settings

	Access     *access.Checker
	Accounts   *access.Accounts
	Identities *identity.Tracker

	Repositories *admin.Repositories
	Values       *admin.Values
	Budgets      *admin.Budgets
	Models       *admin.Models
	People       *admin.People
	Instance     *admin.Instance

	Tasks       *delegate.Tasks
	Automations *delegate.Automations
	Evals       *delegate.Evals
	Review      *review.Service
	Memories    *review.Memories
	Webhooks    *trigger.Webhooks
}

// New connects the services to each other.
func New(db *store.Store, env settings.Env) *Services {
	config := &settings.Settings{Store: db, Env: env}
	checker := &access.Checker{Store: db, Settings: config}
	accounts := &access.Accounts{Store: db, Settings: config, Access: checker}
	identities := &identity.Tracker{Store: db, Settings: config}
	repos := &admin.Repositories{Store: db, Settings: config, Identities: identities}
	tasks := &delegate.Tasks{
		Store: db, Settings: config, Access: checker, Repositories: repos,
		Resolver: net.DefaultResolver,
	}
	branches := &branch.Opener{Store: db, Settings: config}
	reviews := &review.Service{
		Store: db, Settings: config, Access: checker, Repositories: repos, Tasks: tasks, Branches: branches,
	}
	return &Services{
		Store:        db,
		Settings:     config,
		Access:       checker,
		Accounts:     accounts,
		Identities:   identities,
		Repositories: repos,
		Values:       &admin.Values{Store: db, Settings: config, Repositories: repos},
		Budgets:      &admin.Budgets{Store: db, Repositories: repos},
		Models:       &admin.Models{Store: db, Settings: config},
		People:       &admin.People{Store: db, Access: checker, Accounts: accounts},
		Instance:     &admin.Instance{Store: db, Settings: config, Access: checker},
		Tasks:        tasks,
		Automations: &delegate.Automations{
			Store: db, Settings: config, Access: checker, Repositories: repos, Tasks: tasks,
		},
		Evals:  &delegate.Evals{Store: db, Settings: config, Tasks: tasks, Branches: branches},
		Review: reviews,
		Memories: &review.Memories{
			Store:        db,
			Settings:     config,
			Repositories: repos,
			Branches:     branches,
			Review:       reviews,
		},
		Webhooks: &trigger.Webhooks{Store: db, Settings: config, Access: checker, Identities: identities},
	}
}

// NewReconciler returns what a worker uses to find triggers on GitHub. With an interval of zero it does not poll.
func (s *Services) NewReconciler(pollInterval time.Duration) *trigger.Reconciler {
	return &trigger.Reconciler{
		Store:        s.Store,
		Settings:     s.Settings,
		Identities:   s.Identities,
		Tasks:        s.Tasks,
		Review:       s.Review,
		PollInterval: pollInterval,
	}
}
