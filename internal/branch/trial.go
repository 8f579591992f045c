package branch

import (
	"context"
	"slices"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// Seal returns the task's branch in a mirror of its own, in an empty directory. That mirror has the task's base and
// checkpoints, and neither the repository's later commits nor any other task's work.
func (b *Branch) Seal(ctx context.Context, t task.Task, dir string) (_ *Branch, err error) {
	sealed := *b
	sealed.Mirror, err = b.Mirror.Seal(ctx, dir, t.BaseSHA)
	if err != nil {
		return nil, err
	}
	return &sealed, sealed.restore(ctx, t)
}

// RequireRealChange brings the change that a trial replays into the mirror.
func (b *Branch) RequireRealChange(ctx context.Context, t task.Task) error {
	remote, err := b.settings.Remote(ctx, b.Repo)
	if err != nil {
		return err
	}
	return b.Mirror.Ensure(ctx, remote, t.BaseRef, t.Trial.Commit)
}

// WithRealTests returns a commit on a trial's base that has the files of tree, except that the tests, and whatever
// decides how they run, are those of the real change. The real change itself is not in its history.
func (b *Branch) WithRealTests(ctx context.Context, t task.Task, tree string) (string, error) {
	if err := b.RequireRealChange(ctx, t); err != nil {
		return "", err
	}
	author := git.Identity{Name: "Handoff", Email: "handoff@localhost"}
	candidate, _, err := b.Mirror.Commit(ctx, tree, []string{t.BaseSHA}, author, "Attempt a case")
	if err != nil {
		return "", err
	}
	trees := &treeReader{mirror: b.Mirror}
	change, err := trees.change(ctx, t.Trial.Commit, candidate)
	if err != nil {
		return "", err
	}
	report := evidence.Inspect(change, t.Rules.Checks)
	if err := trees.err(); err != nil {
		return "", err
	}
	tests := slices.DeleteFunc(slices.Clone(change.Paths), func(file string) bool { return !evidence.IsTestFile(file) })
	return b.PutBack(ctx, candidate,
		evidence.PutBack{Commit: t.Trial.Commit, Paths: append(tests, report.PutBack...), Spliced: report.Spliced})
}
