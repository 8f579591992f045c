package trigger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// pollsPerReviewCheck is how many polls pass between two readings of the reviews.
const pollsPerReviewCheck = 10

// seenReviews is what the poller last read of the reviews of open tasks.
type seenReviews struct {
	at time.Time
	// counts are by task ID.
	counts map[string]int
}

// pollReviews schedules a sync of each open task's pull request that has a new review. GitHub does not promise that a
// review moves the time by which issues are listed. A reply on the diff is a review too.
func (r *Reconciler) pollReviews(ctx context.Context) error {
	last := r.reviews.Load()
	if last == nil {
		r.reviews.Store(&seenReviews{at: time.Now()})
		return nil
	}
	if time.Since(last.at) < pollsPerReviewCheck*r.PollInterval {
		return nil
	}
	seen := &seenReviews{at: time.Now(), counts: map[string]int{}}
	defer r.reviews.Store(seen)
	tasks, failures := r.Store.Tasks(ctx, store.TaskFilter{Phases: task.OpenPhases})
	for _, t := range tasks {
		if !t.PullRequest.Exists() {
			continue
		}
		count, err := r.countReviews(ctx, t)
		if err == nil && count > last.counts[t.ID] {
			err = r.Store.SyncIssueSoon(ctx, store.IssueRef{Repo: t.Repo, Number: t.PullRequest.Number})
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("task %s: %w", t.ID, err))
			continue
		}
		seen.counts[t.ID] = count
		failures = errors.Join(failures, r.pollResolutions(ctx, t))
	}
	return failures
}

// pollResolutions is needed because resolving a thread changes nothing that the REST API lists.
func (r *Reconciler) pollResolutions(ctx context.Context, t task.Task) error {
	client, err := r.Settings.GitHubClient(ctx)
	if err != nil || budgetIsLow(client, t.Repo) {
		return err
	}
	return r.takeResolutions(ctx, client, t)
}

// countReviews returns zero, without asking, while the rate limit is low.
func (r *Reconciler) countReviews(ctx context.Context, t task.Task) (int, error) {
	client, err := r.Settings.GitHubClient(ctx)
	if err != nil || budgetIsLow(client, t.Repo) {
		return 0, err
	}
	reviews, err := client.Reviews(ctx, t.Repo, t.PullRequest.Number)
	return len(reviews), err
}
