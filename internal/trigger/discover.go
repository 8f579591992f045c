package trigger

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/store"
)

// pollsPerListing is for how many polls GitHub's list of our repositories is cached. Triggers in a new repository are
// not lost: the poller catches up with them once the repository is listed.
const pollsPerListing = 10

// listing is the cached list of the repositories that Handoff can write to.
type listing struct {
	repos []github.ListedRepository
	at    time.Time
}

// polledRepositories returns the stored repositories, and those on GitHub that are not stored but may be enabled by the
// policy of their organization or of the instance.
func (r *Reconciler) polledRepositories(ctx context.Context) ([]store.Repository, error) {
	listed := r.reachableRepositories(ctx) // First, because it may rename stored ones.
	repos, err := r.Store.Repositories(ctx)
	if err != nil {
		return nil, err
	}
	policies, err := r.Store.Policies(ctx)
	if err != nil {
		return nil, err
	}
	enables := func(scope store.Scope) bool { return policies.Of(scope).Agent == policy.Enabled }
	enabledAbove := slices.ContainsFunc(slices.Collect(maps.Keys(policies)), func(key string) bool {
		return !store.Scope(key).IsRepository() && enables(store.Scope(key))
	})
	if !enabledAbove {
		return repos, nil
	}
	stored := map[string]bool{}
	for _, repo := range repos {
		stored[strings.ToLower(repo.Name)] = true
	}
	for _, repo := range listed {
		lineage := store.Scope(repo.FullName).Lineage()
		if stored[strings.ToLower(repo.FullName)] || repo.Archived || !slices.ContainsFunc(lineage, enables) {
			continue
		}
		renamed, err := r.Identities.Doubts(ctx, repo.FullName, repo.ID) // The listing may be older than a rename.
		if err != nil {
			return nil, err
		}
		if !renamed {
			repos = append(repos, store.Repository{Name: repo.FullName})
		}
	}
	return repos, nil
}

// reachableRepositories returns the repositories that Handoff can write to, and follows the renames that a new listing
// shows. A failure is only logged, so that the stored repositories are still polled.
func (r *Reconciler) reachableRepositories(ctx context.Context) []github.ListedRepository {
	last := cmp.Or(r.listed.Load(), &listing{})
	if time.Since(last.at) < pollsPerListing*r.PollInterval {
		return last.repos
	}
	client, err := r.Settings.GitHubClient(ctx)
	if err != nil || budgetIsLow(client, "") { // Polling a repository on GitHub reports the error.
		return last.repos
	}
	listedAt := time.Now()
	repos, err := client.ReachableRepositories(ctx)
	if err != nil {
		slog.Warn("listing repositories failed", "error", fault.Explain(err))
	}
	r.listed.Store(&listing{repos: repos, at: listedAt}) // Also after a failure, so that not every poll repeats it.
	r.Identities.FollowListing(ctx, repos)
	return repos
}
