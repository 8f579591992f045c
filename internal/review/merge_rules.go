package review

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// ruledMerge is one person's merge of a pull request under the rules of its base.
type ruledMerge struct {
	store  *store.Store
	task   task.Task
	pull   openPull
	method string
	// behind means that the base has commits which the branch lacks.
	behind bool
}

// run merges the pull request or adds it to the merge queue, and reports whether it did the latter. GitHub's API lets
// an admin bypass the rules without asking, so run refuses whatever they would refuse to anyone else.
func (m ruledMerge) run(ctx context.Context, reviewer github.Reviewer) (queued bool, _ error) {
	pull, err := reviewer.PullRequest(ctx)
	if err != nil {
		return false, err
	}
	if !pull.Open {
		return false, errEnded
	}
	status, err := m.pull.client.MergeStatus(ctx, m.pull.repo, pull, m.behind)
	if err != nil || status.Queued {
		return status.Queued, err
	}
	rules := task.MergeRules{
		Commit: pull.HeadSHA, Base: pull.BaseRef, State: pull.MergeState,
		Methods: status.Methods, Blockers: status.Blockers, HasQueue: status.HasQueue,
	}
	_, err = m.store.Apply(ctx, m.task.ID, task.MergeRulesRead{Rules: rules, Before: m.task.Review.Queue})
	if err != nil && !errors.Is(err, task.ErrStale) {
		return false, err
	}
	switch {
	case pull.Mergeability == github.Conflicts:
		return false, refuseAndSync(ctx, m.store, m.task, refuse.Input("",
			"Nothing was merged, because the branch conflicts with %s. Choose “Resolve conflicts”.", pull.BaseRef))
	case len(status.Blockers) > 0:
		return false, refuse.Input("", "Nothing was merged. %s", strings.Join(status.Blockers, " "))
	case status.HasQueue && m.method != "":
		return false, refuse.Input("merge_method", "%s has a merge queue, which chooses the method.", pull.BaseRef)
	case status.HasQueue:
		return true, reviewer.Enqueue(ctx)
	case m.method == "":
		return false, reviewer.Merge(ctx, status.Methods[0])
	case !slices.Contains(status.Methods, m.method):
		return false, refuse.Input("merge_method", "%s allows only these methods: %s.", pull.BaseRef,
			strings.Join(status.Methods, ", "))
	}
	return false, reviewer.Merge(ctx, m.method)
}
