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

// relistAfter is how long GitHub's list of our repositories is kept. A new one is caught up with once it is listed.
const relistAfter = 5 * time.Minute

type listing struct {
	names []string
	at    time.Time
}

// polledRepositories returns the stored ones, and those that only a policy above them may have enabled.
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
	if !slices.ContainsFunc(slices.Collect(maps.Keys(policies)), func(key string) bool {
		return !store.Scope(key).IsRepository() && enables(store.Scope(key))
	}) {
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

// writableRepositories only logs a failure, which must not keep the stored repositories from being polled.
func (r *Reconciler) writableRepositories(ctx context.Context) []string {
	if last := r.listed.Load(); last != nil && time.Since(last.at) < relistAfter {
		return last.names
	}
	fresh := &listing{at: time.Now()}
	client, err := r.Settings.GitHubClient(ctx)
	if err == nil {
		fresh.names, err = client.WritableRepositories(ctx)
		r.listed.Store(fresh)
	}
	if err != nil {
		slog.Warn("listing repositories failed", "error", fault.Explain(err))
	}
	return fresh.names
}
