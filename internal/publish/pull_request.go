package publish

import (
	"context"
	"log/slog"
	"strings"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// followPullRequest stores the first thing that has changed about the task's pull request. It reports whether the
// task's checks are still to be judged.
func (p *Publisher) followPullRequest(
	ctx context.Context, lease *store.Lease, client *github.Client, t task.Task,
) (judge bool, _ error) {
	read := client.PullRequest
	if t.Phase.Idle() {
		read = client.SettledPullRequest // The next poll may be an hour away.
	}
	pull, err := read(ctx, t.Repo, t.PullRequest.Number)
	conflicted := pull.Mergeability == github.Conflicts
	switch {
	case err != nil:
		return false, err
	case !pull.Open:
		return false, recordEnd(ctx, lease, t, pull)
	case t.Review.Queue.State == task.LeavingQueue:
		return true, p.leaveMergeQueue(ctx, lease, t)
	case t.Phase.Over():
		return false, nil
	case pull.BaseRef != t.BaseRef:
		return false, p.retarget(ctx, lease, t, pull.BaseRef)
	case pull.Mergeability != github.MergeabilityUnknown && conflicted != t.Conflicted:
		return false, apply(ctx, lease, task.ConflictChanged{Conflicted: conflicted})
	case pull.Draft == t.Review.Ready:
		return false, apply(ctx, lease, task.DraftChanged{Draft: pull.Draft})
	case t.Phase != task.InReview:
		// A task that waits for people does not go on with a commit that one of them has replaced.
		return t.Phase == task.Checking || pull.HeadSHA == t.HeadSHA, nil
	}
	// The rules are only shown, so a failure to read them must not hide a late failure of a check.
	if err := readMergeRules(ctx, lease, client, t, pull); err != nil {
		slog.Warn("reading a pull request's merge rules failed", "task", t.ID, "error", err)
	}
	if pull.HeadSHA != t.HeadSHA {
		return false, p.takeUpUpdate(ctx, t.ID) // A person has taken the branch further.
	}
	return true, nil
}

// recordEnd attributes a merge to whoever GitHub says made it.
func recordEnd(ctx context.Context, lease *store.Lease, t task.Task, pull github.PullRequest) error {
	by := pull.MergedBy.Login
	if pull.MergedBy.Bot && t.InMergeQueue() && t.Review.Queue.By != "" {
		by = t.Review.Queue.By
	}
	if by != "" {
		ctx = audit.By(ctx, audit.Actor{Name: by, Via: audit.ViaGitHub})
	}
	return apply(ctx, lease, task.PullRequestEnded{Merged: pull.Merged, MergedBy: by})
}

func (p *Publisher) retarget(ctx context.Context, lease *store.Lease, t task.Task, base string) error {
	b, err := p.Branches.Open(ctx, t)
	if err != nil {
		return err
	}
	progress, err := b.Retarget(ctx, t, base)
	if err != nil {
		return err
	}
	_, err = lease.Save(ctx, progress)
	return unlessStale(err)
}

// followMergedBase moves a task whose pull request could not be opened to where its deleted base was merged, and has
// the publication start again. It returns the refusal if the base was not merged.
func (p *Publisher) followMergedBase(ctx context.Context, lease *store.Lease, t task.Task, refusal error) error {
	b, err := p.Branches.Open(ctx, t)
	if err != nil {
		return err
	}
	base, err := b.Successor(ctx, t.BaseRef)
	if err != nil {
		return err
	}
	if base == "" {
		return refusal
	}
	if err := p.retarget(ctx, lease, t, base); err != nil {
		return err
	}
	return task.ErrParentChanged
}

// takeUpUpdate follows a person's push if it only brings the base in.
func (p *Publisher) takeUpUpdate(ctx context.Context, id string) error {
	t, err := p.Store.Task(ctx, id) // An update is stale after any change to the task, such as one of this poll's.
	if err != nil || !t.Reviewable() || !t.CanUpdateBranch() {
		return err
	}
	b, err := p.Branches.Open(ctx, t)
	if err != nil {
		return err
	}
	revision, err := b.RemoteUpdate(ctx, t)
	if err != nil || revision == nil {
		return err
	}
	_, err = p.Store.Revise(ctx, t.ID, *revision)
	return unlessStale(err)
}

// readMergeRules records what blocks a merge, and follows the pull request through the merge queue. To spare the rate
// limit, it does not ask again about a pull request that nothing blocks and that has not changed.
func readMergeRules(
	ctx context.Context, lease *store.Lease, client *github.Client, t task.Task, pull github.PullRequest,
) error {
	known := t.MergeRules()
	unchanged := known.State == pull.MergeState && len(known.Blockers) == 0 && !known.HasQueue
	if !t.InMergeQueue() && (unchanged || pull.Mergeability == github.MergeabilityUnknown) {
		return nil
	}
	status, err := client.MergeStatus(ctx, t.Repo, pull, t.Behind)
	if err != nil {
		return err
	}
	rules := task.MergeRules{
		Commit: pull.HeadSHA, Base: pull.BaseRef, State: pull.MergeState,
		Methods: status.Methods, Blockers: status.Blockers, HasQueue: status.HasQueue,
	}
	err = apply(ctx, lease, task.MergeRulesRead{Rules: rules, Before: t.Review.Queue, Queued: status.Queued})
	if err != nil || status.Queued || !t.InMergeQueue() {
		return err
	}
	reason := "GitHub gave no reason."
	if status.LeftQueueFor != "" {
		reason = "GitHub's reason: " + strings.ToLower(strings.ReplaceAll(status.LeftQueueFor, "_", " ")) + "."
	}
	return recordDequeued(ctx, lease, t, reason)
}

// leaveMergeQueue takes the pull request out of the merge queue, if the task is waiting for that. Until then GitHub
// could merge the work, and refuses pushes to its branch.
func (p *Publisher) leaveMergeQueue(ctx context.Context, lease *store.Lease, t task.Task) error {
	if t.Review.Queue.State != task.LeavingQueue {
		return nil
	}
	client, err := p.Settings.GitHubClient(ctx)
	if err != nil {
		return err
	}
	if err := client.Dequeue(github.Fenced(ctx, lease.Confirm), t.Repo, t.PullRequest.Number); err != nil {
		return err
	}
	return recordDequeued(ctx, lease, t, "Handoff took it out, because the work or its review changed.")
}

func recordDequeued(ctx context.Context, lease *store.Lease, t task.Task, reason string) error {
	dequeued := task.MergeDequeued{Entry: t.Review.Queue, Reason: reason}
	return unlessStale(announce(ctx, lease, dequeued, "merge_queue", "Left the merge queue. %s", reason))
}
