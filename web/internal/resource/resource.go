// Package resource holds the listings and actions that both the pages and the API offer, so that the two agree.
// The names and tags of its types are part of the OpenAPI document.
package resource

import (
	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// Service loads the shared listings and names the shared actions.
type Service struct {
	store        *store.Store
	settings     *settings.Settings
	access       *access.Checker
	repositories *admin.Repositories
	tasks        *delegate.Tasks
	review       *review.Service
}

// New returns a Service that uses the given services.
func New(services *app.Services) *Service {
	return &Service{
		store:        services.Store,
		settings:     services.Settings,
		access:       services.Access,
		repositories: services.Repositories,
		tasks:        services.Tasks,
		review:       services.Review,
	}
}
