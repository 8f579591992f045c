// Package review has what people do to judge a task's work: comment, approve, merge, rewind and revert.
package review

import (
	"golang.org/x/sync/singleflight"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
)

// Service carries out the actions of a review.
type Service struct {
	Store        *store.Store
	Settings     *settings.Settings
	Access       *access.Checker
	Repositories *admin.Repositories
	Tasks        *delegate.Tasks
	Branches     *branch.Opener

	merges singleflight.Group
}
