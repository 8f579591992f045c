// Package publish keeps the remote in step with a task. It carries out the task's stored publications, such as a push
// or a comment, and reads the state of its checks and its pull request back from GitHub.
package publish

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/metrics"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// publicationDeadline is how long a publication is retried after transient faults and rate limits.
const publicationDeadline = 24 * time.Hour

// Publisher runs sync jobs.
type Publisher struct {
	Store    *store.Store
	Settings *settings.Settings
	Branches *branch.Opener
	// PollInterval is how often GitHub is asked about a task that waits for it.
	PollInterval time.Duration
	// ChecksDeadline is how long a required check has to report.
	ChecksDeadline time.Duration
	// UpdateBranch merges the current base into the branch of a task that waited for the base to be mended.
	UpdateBranch func(ctx context.Context, t task.Task) error
	// ProbeImage asks a registry for an image that a task of the repository could not get.
	ProbeImage func(ctx context.Context, repo store.Repository, image string) error

	// bases has a *baseView for each repository and base branch.
	bases sync.Map
}

// Run does what is due for the lease's task, and returns when to run again, if at all.
func (p *Publisher) Run(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	for {
		pending, err := p.Store.Publications(ctx, lease.Subject)
		if err != nil {
			return 0, err
		}
		t, err := p.Store.Task(ctx, lease.Subject)
		if err != nil {
			return 0, err
		}
		// Each publication publishes the task's current state, so a publication that is backing off need not delay
		// later ones.
		due := slices.IndexFunc(pending, func(publication store.Publication) bool { return publication.Wait() <= 0 })
		if due >= 0 {
			if err := p.attempt(ctx, lease, t, pending[due]); err != nil {
				return 0, err
			}
			continue
		}
		again, err := p.watch(ctx, lease, t)
		for _, publication := range pending {
			if wait := max(publication.Wait(), time.Millisecond); again == 0 || wait < again {
				again = wait
			}
		}
		return again, err
	}
}

// attempt tries a publication once, and stores what came of it.
func (p *Publisher) attempt(ctx context.Context, lease *store.Lease, t task.Task, publication store.Publication) error {
	failure := p.carryOut(ctx, lease, t, publication.Kind)
	if errors.Is(failure, task.ErrParentChanged) {
		return nil // The publication is still due, so Run tries it again with the task as it now is.
	}
	metrics.Publication(string(publication.Kind), unlessStale(failure))
	if unlessStale(failure) == nil && blocksReview(t, publication.Kind) {
		if err := resumeDelivery(ctx, lease, t); err != nil {
			return err
		}
	}
	switch {
	case failure == nil:
		return lease.FinishPublication(ctx, publication)
	case errors.Is(failure, task.ErrStale):
		return lease.DropPublication(ctx, publication)
	case ctx.Err() != nil, errors.Is(failure, store.ErrLeaseLost):
		return failure
	}
	slog.Warn("publishing failed", "task", t.ID, "intent", publication.Kind, "error", failure)
	if fault.IsOutage(failure) && (isEssential(t, publication.Kind) || publication.Age() < publicationDeadline) {
		return p.waitOutOutage(ctx, lease, t, publication, failure)
	}
	return p.retryOrGiveUp(ctx, lease, t, publication, failure)
}

// apply stores a fact, and ignores it if it is stale.
func apply(ctx context.Context, lease *store.Lease, fact task.Fact) error {
	_, err := lease.Apply(ctx, fact)
	return unlessStale(err)
}

func unlessStale(err error) error {
	if errors.Is(err, task.ErrStale) {
		return nil
	}
	return err
}
