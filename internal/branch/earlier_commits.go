package branch

import (
	"context"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// treeReader opens commits' files, and remembers them so that their read errors can be checked together.
type treeReader struct {
	mirror *git.Mirror
	opened []*git.Tree
}

// change returns the difference between two commits.
func (r *treeReader) change(ctx context.Context, from, to string) (evidence.Change, error) {
	before := r.mirror.Tree(ctx, from)
	after := r.mirror.Tree(ctx, to)
	r.opened = append(r.opened, before, after)
	paths, err := r.mirror.ChangedPaths(ctx, from, to)
	return evidence.Change{Before: before, After: after, Paths: paths}, err
}

func (r *treeReader) err() error {
	for _, tree := range r.opened {
		if err := tree.Err(); err != nil {
			return err
		}
	}
	return nil
}

// earlierCommits returns the commits between a task's base and its head, newest first, whoever made them. What a rewind
// took back is left out, because a person chose to drop it.
func (b *Branch) earlierCommits(
	ctx context.Context, t task.Task, trees *treeReader,
) (earlier []evidence.EarlierCommit, _ error) {
	history, err := b.historyWithWithheld(ctx, t)
	if err != nil {
		return nil, fmt.Errorf("listing the branch's commits: %w", err)
	}
	attempts := map[string]task.Commit{}
	for _, commit := range t.Commits {
		attempts[commit.SHA] = commit
	}
	hasMerge := slices.ContainsFunc(history, func(c git.LoggedCommit) bool { return len(c.Parents) != 1 })
	seenByAgent := map[string]bool{t.BaseSHA: true, t.FollowedSHA: true}
	var rewound []string
	for _, commit := range history {
		attempt, isAttempt := attempts[commit.SHA]
		if isAttempt && !attempt.Rewound && !attempt.Restores || commit.SHA == t.BaseSHA {
			rewound = nil
		}
		if commit.SHA != t.HeadSHA {
			found, err := b.earlierCommit(ctx, t, trees, commit.SHA, hasMerge)
			if err != nil {
				return nil, fmt.Errorf("reading the commit %s: %w", task.Short(commit.SHA), err)
			}
			found.Superseded = !isAttempt && !seenByAgent[commit.SHA]
			found.ChangedSince = slices.DeleteFunc(found.ChangedSince,
				func(path string) bool { return slices.Contains(rewound, path) })
			earlier = append(earlier, found)
		}
		if !isAttempt || len(commit.Parents) == 0 {
			continue
		}
		seenByAgent[commit.Parents[0]] = true
		if attempt.Restores && len(commit.Parents) == 1 {
			paths, err := b.Mirror.ChangedPaths(ctx, commit.Parents[0], commit.SHA)
			if err != nil {
				return nil, err
			}
			rewound = append(rewound, paths...)
		}
	}
	return earlier, nil
}

// historyWithWithheld lists the branch's commits, newest first, and then the attempts that were never pushed. The agent
// went on from the files of those, although the branch does not have them.
func (b *Branch) historyWithWithheld(ctx context.Context, t task.Task) ([]git.LoggedCommit, error) {
	history, err := b.Mirror.CommitsBeyond(ctx, t.HeadSHA, []string{t.DiffBase()})
	if err != nil {
		return nil, err
	}
	for _, commit := range slices.Backward(t.CurrentAttempts()) {
		if !commit.Replaced || commit.SHA == t.HeadSHA {
			continue
		}
		if !b.Mirror.Has(ctx, commit.SHA) {
			if err := b.importPacks(ctx, t); err != nil {
				return nil, err
			}
		}
		if b.Mirror.Has(ctx, commit.SHA) {
			history = append(history, git.LoggedCommit{SHA: commit.SHA})
		}
	}
	return history, nil
}

func (b *Branch) earlierCommit(
	ctx context.Context, t task.Task, trees *treeReader, sha string, baseMayDiffer bool,
) (commit evidence.EarlierCommit, err error) {
	commit.SHA = sha
	fork := t.DiffBase()
	if baseMayDiffer {
		fork, err = b.forkOf(ctx, sha, fork)
		if err != nil || fork == "" {
			return commit, err
		}
	}
	commit.Own, err = trees.change(ctx, fork, sha)
	if err != nil {
		return commit, err
	}
	commit.ChangedSince, err = b.Mirror.ChangedPaths(ctx, sha, t.HeadSHA)
	return commit, err
}
