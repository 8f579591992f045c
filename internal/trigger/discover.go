package trigger

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/store"
)

// relistAfter is how long GitHub's list of our repositories is cached. Triggers in a new repository are not lost: the
// poller catches up with them once the repository is listed.
const relistAfter = 5 * time.Minute

// listing is the cached list of the repositories that Handoff can write to.
type listing struct {
	names []string
	at    time.Time
}

// polledRepositories returns the stored repositories, and those on GitHub that are not stored but may be enabled by the
// policy of their organization or of the instance.
func (r *Reconciler) polledRepositories(ctx context.Context) ([]store.Repository, error) {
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
	for _, name := range r.writableRepositories(ctx) {
		if !stored[strings.ToLower(name)] && slices.ContainsFunc(store.Scope(name).Lineage(), enables) {
			repos = append(repos, store.Repository{Name: name})
		}
	}
	return repos, nil
}

// writableRepositories returns the repositories that Handoff can write to. A failure is only logged, so that the stored
// repositories are still polled.
func (r *Reconciler) writableRepositories(ctx context.Context) []string {
	if last := r.listed.Load(); last != nil && time.Since(last.at) < relistAfter {
		return last.names
	}
	client, err := r.Settings.GitHubClient(ctx)
	if err != nil {
		slog.Warn("listing repositories failed", "error", fault.Explain(err))
		return nil
	}
	listedAt := time.Now()
	names, err := client.WritableRepositories(ctx)
	if err != nil {
		slog.Warn("listing repositories failed", "error", fault.Explain(err))
	}
	r.listed.Store(&listing{names: names, at: listedAt}) // Also after a failure, so that not every poll repeats it.
	return names
}
