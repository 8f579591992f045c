package delegate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/delegate/schedule"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// dueTimes returns the times at which an automation has fallen due since it last ran, and the next such time.
func dueTimes(a store.Automation, now time.Time) (due []time.Time, next time.Time, err error) {
	next = a.NextAt
	for err == nil && (len(due) == 0 || !next.After(now)) {
		due = append(due, next)
		next, err = schedule.Next(a.Cron, a.TimeZone, next)
	}
	return due, next, err
}

// asRun names a task, and with it its branch, after the time at which its automation fell due. So the remote shows
// which runs have happened, even to a database that was restored from before them.
func asRun(draft task.Task, a store.Automation, due time.Time) task.Task {
	draft.ID = uuid.NewSHA1(uuid.NameSpaceURL, fmt.Append(nil, a.ID, " ", due.UnixNano())).String()
	draft.HeadRef = task.BranchName(draft.Rules.Prefix(), a.Name, draft.ID)
	return draft
}

// checkLostRuns refuses the newest of the due runs if it happened between a backup and its restore, or if an earlier
// one did whose work is still open. A run that pushed nothing has left no trace, and no work either.
func (s *Automations) checkLostRuns(ctx context.Context, a store.Automation, draft task.Task, due []time.Time) error {
	gap, err := s.Store.LastGap(ctx)
	if err != nil || !due[0].Before(gap.To) {
		return err
	}
	branches, err := s.remoteBranches(ctx, a.Repo)
	if err != nil {
		return err
	}
	for i, at := range slices.Backward(due) {
		branch := asRun(draft, a, at).HeadRef
		exists := slices.Contains(branches, branch)
		isNewest := i == len(due)-1
		if !exists && !isNewest {
			continue
		}
		hadPull, open, err := s.pullRequestFrom(ctx, draft, branch)
		if err != nil {
			return err
		}
		if open || exists && !hadPull || isNewest && hadPull {
			return refuse.Input("", "It ran between a backup and its restore. That run's task is gone, and its work "+
				"was pushed to the branch %s.", branch)
		}
	}
	return nil
}

func (s *Automations) remoteBranches(ctx context.Context, name string) ([]string, error) {
	repo, err := s.Store.Repository(ctx, name)
	if err != nil {
		return nil, err
	}
	remote, err := s.Settings.Remote(ctx, repo)
	if err != nil {
		return nil, err
	}
	return remote.Branches(ctx)
}

// pullRequestFrom reports whether a branch of a task's repository has had a pull request, and whether that is open.
func (s *Automations) pullRequestFrom(ctx context.Context, t task.Task, branch string) (found, open bool, _ error) {
	if !t.OnGitHub {
		return false, false, nil
	}
	client, err := s.Settings.GitHubClient(ctx)
	if err != nil {
		return false, false, err
	}
	pull, found, err := client.NewestPullRequestOf(ctx, t.Repo, branch)
	return found, pull.Open, err
}
