package publish

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// slowestBasePoll is short because a plain git repository has no webhooks, and most polls only read a baseView.
const slowestBasePoll = 5 * time.Minute

// baseView is what this process last saw of one base branch. All tasks on that base share it, so the branch is fetched
// once per interval, and each head is compared once per commit of the base.
type baseView struct {
	mu        sync.Mutex
	fetchedAt time.Time
	tip       string
	// compared has the comparisons with tip, by head.
	compared map[string]branch.Comparison
}

// watchBase records how a task's pushed work stands to its base: behind, in conflict, or merged by hand. A remote that
// cannot be read is left for the next poll.
func (p *Publisher) watchBase(ctx context.Context, lease *store.Lease, t task.Task) error {
	// A task that is being checked is looked at only so that it does not reach review with a conflict that is gone.
	waiting := t.Phase.Idle() || t.Phase == task.WaitingForUser ||
		t.Phase == task.Checking && (t.Behind || t.Conflicted)
	if !waiting || t.PushedSHA == "" {
		return nil
	}
	found, err := p.compareWithBase(ctx, t)
	switch {
	case err != nil:
		slog.Warn("comparing a task with its base failed", "task", t.ID, "error", err)
		return ctx.Err()
	case found.Merged && !t.OnGitHub:
		merged := task.MergedByHand{Commit: t.HeadSHA, Landing: found.Landing}
		return unlessStale(announce(ctx, lease, merged, "merged", "The branch was merged into %s.", t.BaseRef))
	case found.Behind == t.Behind && (found.Conflicted == t.Conflicted || t.PullRequest.Exists()):
		return nil
	}
	return apply(ctx, lease, task.BaseCompared{Commit: t.HeadSHA, Behind: found.Behind, Conflicted: found.Conflicted})
}

func (p *Publisher) compareWithBase(ctx context.Context, t task.Task) (found branch.Comparison, err error) {
	stored, _ := p.bases.LoadOrStore([2]string{t.Repo, t.BaseRef}, &baseView{})
	view, _ := stored.(*baseView)
	view.mu.Lock()
	defer view.mu.Unlock()
	if time.Since(view.fetchedAt) > max(p.PollInterval/2, time.Second/2) {
		if err := p.refresh(ctx, view, t); err != nil {
			return found, err
		}
	}
	found, known := view.compared[t.HeadSHA]
	if known || view.tip == "" || view.tip == t.DiffBase() {
		return found, nil
	}
	b, err := p.Branches.Open(ctx, t)
	if err != nil {
		return found, err
	}
	found, err = b.Compare(ctx, t, view.tip)
	if err == nil {
		view.compared[t.HeadSHA] = found
	}
	return found, err
}

// refresh fetches the base. A failure counts as a fetch too, so that a remote that is down is not asked by every task.
func (p *Publisher) refresh(ctx context.Context, view *baseView, t task.Task) error {
	defer func() { view.fetchedAt = time.Now() }()
	b, err := p.Branches.Open(ctx, task.Task{Repo: t.Repo})
	if err != nil {
		return err
	}
	tip, err := b.Fetch(ctx, t.BaseRef)
	if err == nil && tip != view.tip {
		view.tip = tip
		view.compared = map[string]branch.Comparison{}
	}
	return err
}

// watchPlainGit is watch for a repository that has no checks or pull requests to read.
func (p *Publisher) watchPlainGit(ctx context.Context, lease *store.Lease, t task.Task) (time.Duration, error) {
	var again time.Duration
	if t.PushedSHA != "" && !t.Phase.Over() {
		again = max(min(time.Since(t.PhaseSince)/4, slowestBasePoll), p.PollInterval)
	}
	if t.Phase != task.Checking {
		return again, nil
	}
	return again, apply(ctx, lease, task.RemoteChecksFinished{Commit: t.HeadSHA})
}
