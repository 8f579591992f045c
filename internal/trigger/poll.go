package trigger

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
)

const (
	// overlap is how far the cursor stays behind the newest update, for those that GitHub lists late.
	overlap = time.Minute
	// recheckAfter is the wait for an update's second look: another in the same second has the same time.
	recheckAfter = 2 * time.Second
	// looksPerPoll spreads a long catching up over several polls, each of which minds the budget.
	looksPerPoll = 50
	// reservedPercent of the rate limit is left to the tasks.
	reservedPercent = 20
)

// RunPoll asks for a look at whatever has changed in each enabled repository, and returns when to poll again.
func (r *Reconciler) RunPoll(ctx context.Context, _ *store.Lease) (time.Duration, error) {
	if r.PollInterval == 0 {
		return 0, nil
	}
	repos, err := r.polledRepositories(ctx)
	if err != nil {
		return 0, err
	}
	for _, repo := range repos {
		if err := r.poll(ctx, repo); ctx.Err() != nil {
			return 0, ctx.Err()
		} else if err != nil {
			slog.Warn("polling failed", "repo", repo.Name, "error", fault.Explain(err))
		}
	}
	return r.PollInterval, nil
}

func (r *Reconciler) poll(ctx context.Context, repo store.Repository) error {
	since, refusal, err := r.enabledSince(ctx, repo)
	if err != nil || refusal != "" {
		return err
	}
	cursor, err := r.Store.PollCursor(ctx, repo.Name)
	if err != nil {
		return err
	}
	client, err := r.Settings.GitHubClient(ctx)
	if err != nil || time.Now().Before(cursor.NotBefore) || budgetIsLow(client, repo.Name) {
		return err
	}
	cursor.Since = later(cursor.Since, since)
	updated, err := client.UpdatedIssues(ctx, repo.Name, cursor.Since)
	if err != nil {
		if wait := fault.Of(err).RetryAfter; wait > 0 {
			cursor.NotBefore = time.Now().Add(wait)
			err = errors.Join(err, r.Store.AdvancePoll(ctx, repo.Name, cursor, nil))
		}
		return err
	}
	cursor, numbers := advance(cursor, updated, time.Now())
	if len(numbers) == 0 {
		return nil
	}
	return r.Store.AdvancePoll(ctx, repo.Name, cursor, numbers)
}

func budgetIsLow(client *github.Client, repo string) bool {
	remaining, limit, reset, known := client.RateBudget(repo)
	return known && remaining*100 < limit*reservedPercent && time.Now().Before(reset)
}

// advance returns the numbers to look at, and the cursor past them. While nothing changes the cursor
// stands still, so the request stays the same and costs no quota.
func advance(cursor store.PollCursor, updated []github.Issue, now time.Time) (_ store.PollCursor, numbers []int) {
	seen := map[int]store.Sighting{}
	maps.Copy(seen, cursor.Seen)
	slices.SortStableFunc(updated, func(a, b github.Issue) int { return a.UpdatedAt.Compare(b.UpdatedAt) })
	awaitsRecheck := false
	for _, issue := range updated {
		if len(numbers) == looksPerPoll {
			break
		}
		switch last := seen[issue.Number]; {
		case !last.Updated.Equal(issue.UpdatedAt):
			seen[issue.Number] = store.Sighting{Updated: issue.UpdatedAt, Recheck: now.Add(recheckAfter)}
			numbers = append(numbers, issue.Number)
		case !last.Recheck.IsZero() && now.After(last.Recheck):
			seen[issue.Number] = store.Sighting{Updated: issue.UpdatedAt}
			numbers = append(numbers, issue.Number)
		}
		if !awaitsRecheck {
			cursor.Since = later(cursor.Since, issue.UpdatedAt.Add(-overlap))
		}
		awaitsRecheck = awaitsRecheck || !seen[issue.Number].Recheck.IsZero()
	}
	maps.DeleteFunc(seen, func(_ int, s store.Sighting) bool { return s.Updated.Before(cursor.Since) })
	cursor.Seen = seen
	return cursor, numbers
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
