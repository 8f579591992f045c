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
	// overlap is how far the cursor stays behind the newest update, because GitHub lists some updates late.
	overlap = time.Minute
	// recheckAfter is the wait before an updated issue is synced a second time. GitHub's times are in whole seconds, so
	// a second update within the same second would otherwise go unnoticed.
	recheckAfter = 2 * time.Second
	// syncsPerPoll spreads a large backlog over several polls, each of which checks the rate limit first.
	syncsPerPoll = 50
	// reservedPercent is the share of GitHub's rate limit that the poller leaves to tasks.
	reservedPercent = 20
)

// RunPoll schedules a sync of each issue that has changed in an enabled repository, and returns when to poll again.
func (r *Reconciler) RunPoll(ctx context.Context, _ *store.Lease) (time.Duration, error) {
	// This is also where repositories that an older Handoff stored learn their IDs, even if polling is off.
	if err := r.Identities.LearnIDs(ctx); err != nil {
		slog.Warn("learning the IDs of repositories failed", "error", fault.Explain(err))
		if r.PollInterval == 0 {
			return time.Minute, nil
		}
	}
	if r.PollInterval == 0 {
		return 0, nil
	}
	defer r.Identities.FollowRedirects(ctx)
	if err := r.pollReviews(ctx); err != nil {
		slog.Warn("polling reviews failed", "error", fault.Explain(err))
	}
	repos, err := r.polledRepositories(ctx)
	if err != nil {
		return 0, err
	}
	var round pace
	for _, repo := range repos {
		err := r.poll(ctx, repo, &round)
		if ctx.Err() != nil {
			return 0, ctx.Err()
		}
		if err != nil {
			slog.Warn("polling failed", "repo", repo.Name, "error", fault.Explain(err))
		}
	}
	return max(r.PollInterval, round.owed()), nil
}

func (r *Reconciler) poll(ctx context.Context, repo store.Repository, round *pace) error {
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
	began := time.Now()
	defer func() { round.pause(ctx, time.Since(began)) }()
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

// advance returns the numbers of the issues to sync, and the cursor moved past them. While nothing changes the cursor
// stays the same. The request is then the same too, and GitHub answers 304, which costs no quota.
func advance(cursor store.PollCursor, updated []github.Issue, now time.Time) (_ store.PollCursor, numbers []int) {
	seen := map[int]store.SeenUpdate{}
	maps.Copy(seen, cursor.Seen)
	slices.SortStableFunc(updated, func(a, b github.Issue) int { return a.UpdatedAt.Compare(b.UpdatedAt) })
	awaitsRecheck := false
	for _, issue := range updated {
		if len(numbers) == syncsPerPoll {
			break
		}
		switch last := seen[issue.Number]; {
		case !last.Updated.Equal(issue.UpdatedAt):
			seen[issue.Number] = store.SeenUpdate{Updated: issue.UpdatedAt, Recheck: now.Add(recheckAfter)}
			numbers = append(numbers, issue.Number)
		case !last.Recheck.IsZero() && now.After(last.Recheck):
			seen[issue.Number] = store.SeenUpdate{Updated: issue.UpdatedAt}
			numbers = append(numbers, issue.Number)
		}
		if !awaitsRecheck {
			cursor.Since = later(cursor.Since, issue.UpdatedAt.Add(-overlap))
		}
		awaitsRecheck = awaitsRecheck || !seen[issue.Number].Recheck.IsZero()
	}
	maps.DeleteFunc(seen, func(_ int, s store.SeenUpdate) bool { return s.Updated.Before(cursor.Since) })
	cursor.Seen = seen
	return cursor, numbers
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
