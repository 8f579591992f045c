package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const mergeTimeout = 10 * time.Minute

// Merge merges the commit that a person reviewed into the task's base. The method is one of GitHub's, or empty for the
// first that the base allows. If the base has a merge queue, Merge only adds the pull request to it. If a plain git
// base has moved, Merge only starts the checks of the merged result, and FinishMerge does the rest. Asking again
// changes nothing.
func (s *Service) Merge(ctx context.Context, by store.User, id, commit, method string) (task.Task, error) {
	// The two requests of a double click share one merge and its answer.
	request := fmt.Sprintf("%d %q %q %q %q", by.ID, by.Name, id, commit, method)
	shared, err, _ := s.merges.Do(request, func() (any, error) {
		// A merge that has begun is finished and recorded, even if the person has left the page.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), mergeTimeout)
		defer cancel()
		return s.merge(ctx, by, id, commit, method)
	})
	t, _ := shared.(task.Task)
	return t, err
}

func (s *Service) merge(ctx context.Context, by store.User, id, commit, method string) (task.Task, error) {
	t, err := s.underReview(ctx, id, commit, func(t task.Task) bool { return t.Reviewable() || mergeHasBegun(t) })
	if err != nil || mergeHasBegun(t) {
		return t, err
	}
	if method != "" && (!slices.Contains(github.MergeMethods, method) || !t.OnGitHub && method != "merge") {
		return t, refuse.Input("merge_method", "The method is merge, or on GitHub also squash or rebase.")
	}
	if t.OnGitHub {
		merged, err := s.mergeOnGitHub(ctx, by, t, method)
		if err != nil {
			return s.unlessAlreadyMerged(ctx, t, err)
		}
		return merged, nil
	}
	merged := task.WorkMerged{By: by.Name, Commit: commit}
	merged.Landing, err = s.mergeWithGit(ctx, by, t, "")
	if errors.Is(err, branch.ErrUnchecked) {
		return s.requestMerge(ctx, by, t)
	}
	if err != nil {
		return t, err
	}
	return s.recordMerge(ctx, id, merged)
}

func mergeHasBegun(t task.Task) bool {
	return t.Phase == task.Merged || t.ChecksMerge() || t.InMergeQueue()
}

func (s *Service) recordMerge(ctx context.Context, id string, merged task.Fact) (task.Task, error) {
	t, err := s.Store.Apply(ctx, id, merged)
	if errors.Is(err, task.ErrStale) {
		return t, nil // Another request has just recorded the same merge.
	}
	return t, err
}

// unlessAlreadyMerged returns the refusal of a merge, unless GitHub has merged that very commit into the task's base,
// as after a request to another node. Then it records the merge as GitHub tells it.
func (s *Service) unlessAlreadyMerged(ctx context.Context, t task.Task, refusal error) (task.Task, error) {
	client, err := s.Settings.GitHubClient(ctx)
	if err != nil {
		return t, refusal
	}
	pull, err := client.PullRequest(ctx, t.Repo, t.PullRequest.Number)
	if err != nil || !pull.Merged || pull.HeadSHA != t.PushedSHA || pull.BaseRef != t.BaseRef {
		return t, refusal
	}
	merger := pull.MergedBy.Login
	ctx = audit.By(ctx, audit.Handoff)
	if merger != "" {
		ctx = audit.By(ctx, audit.Actor{Name: merger, Via: audit.ViaGitHub})
	}
	return s.recordMerge(ctx, t.ID, task.PullRequestEnded{Merged: true, MergedBy: merger})
}

func (s *Service) mergeOnGitHub(ctx context.Context, by store.User, t task.Task, method string) (task.Task, error) {
	pull, err := s.openPullOf(ctx, t)
	if err != nil {
		return t, err
	}
	t, err = s.readReviews(ctx, t, pull)
	if err != nil {
		return t, err
	}
	if err := checkSeen(t, pull.HeadSHA, task.Task.Reviewable); err != nil {
		return t, err
	}
	if _, err := s.mergeable(ctx, t); err != nil {
		return t, err
	}
	if pull.Draft {
		return t, refuse.Input("", "The pull request is still a draft. Mark it ready first.")
	}
	merge := ruledMerge{store: s.Store, task: t, pull: pull, method: method}
	merge.behind, err = s.compareWithBase(ctx, t)
	if err != nil {
		return t, notMerged(err)
	}
	var queued bool
	err = s.asPerson(ctx, by, pull, func(r github.Reviewer) (err error) {
		queued, err = merge.run(ctx, r)
		return err
	})
	switch {
	case err != nil:
		return t, err
	case queued:
		return s.recordMerge(ctx, t.ID, task.MergeQueued{By: by.Name, Commit: pull.HeadSHA})
	}
	return s.recordMerge(ctx, t.ID, task.WorkMerged{By: by.Name, Commit: pull.HeadSHA})
}

// compareWithBase reports whether the base has commits that the branch lacks. It refuses a merge that would bring
// commits into the base which the task's diff does not show.
func (s *Service) compareWithBase(ctx context.Context, t task.Task) (behind bool, _ error) {
	b, err := s.Branches.Open(ctx, t)
	if err != nil {
		return false, err
	}
	base, err := b.Fetch(ctx, t.BaseRef)
	if err != nil {
		return false, err
	}
	return !b.Mirror.IsAncestor(ctx, base, t.HeadSHA), b.RequireAllShown(ctx, t, base)
}

func notMerged(err error) error { return refuse.IfKnown("nothing was merged", err) }

// mergeWithGit pushes the merge. passed is a merged tree on which the checks have passed, if there is one.
func (s *Service) mergeWithGit(
	ctx context.Context, by store.User, t task.Task, passed string,
) (none task.Landing, _ error) {
	if _, err := s.Repositories.FindEnabled(ctx, t.Repo); err != nil {
		return none, err
	}
	t, err := s.mergeable(ctx, t)
	if err != nil {
		return none, err
	}
	b, err := s.unmovedBranch(ctx, t)
	if err != nil {
		return none, err
	}
	landing, conflicts, err := b.Land(ctx, t, task.Person{Name: by.Name, Email: by.Email}, passed)
	if errors.Is(err, branch.ErrUnchecked) {
		return none, err
	}
	if len(conflicts) == 0 {
		return landing, notMerged(err)
	}
	_, err = s.Store.Apply(ctx, t.ID, task.ConflictChanged{Conflicted: true})
	if err != nil && !errors.Is(err, task.ErrStale) {
		return none, err
	}
	files := untrusted.Line(strings.Join(conflicts, ", "), 500)
	return none, refuse.Input("", "Nothing was merged, because %s has changed and these files conflict: %s. "+
		"Choose “Resolve conflicts” to have the agent settle them.", t.BaseRef, files)
}

// unmovedBranch opens a task's branch, unless a person has pushed to it.
func (s *Service) unmovedBranch(ctx context.Context, t task.Task) (*branch.Branch, error) {
	b, err := s.Branches.Open(ctx, t)
	if err != nil {
		return nil, unreachable(err)
	}
	tip, err := b.MovedTo(ctx, t)
	if tip != "" {
		return nil, branchMoved(t, tip)
	}
	return b, unreachable(err)
}

// landedWork does what mergedWork does, for a plain git repository.
func (s *Service) landedWork(ctx context.Context, b *branch.Branch, t task.Task) (from, to, base string, err error) {
	from = t.WorkBase()
	to = t.Delivered()
	if landing := t.Review.Landing; landing.Commit != "" && !t.Adopted() {
		from = landing.Before
		to = landing.Commit
	}
	remote, err := s.Settings.Remote(ctx, b.Repo)
	if err != nil {
		return "", "", "", err
	}
	return from, to, t.BaseRef, b.Mirror.Ensure(ctx, remote, t.BaseRef, to)
}
