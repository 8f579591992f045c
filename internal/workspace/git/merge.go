package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/handoff/handoff/internal/fault"
)

// ErrMoved means that someone else pushed to a branch first.
var ErrMoved = errors.New("the branch moved during the push")

// Merge is Handoff's three-way merge. It applies the changes from base to theirs onto ours, each a commit or a tree.
// It returns the merged tree and the paths that conflict. Text files among those have git's conflict markers.
func (m *Mirror) Merge(ctx context.Context, base, ours, theirs string) (tree string, conflicts []string, err error) {
	ours, theirs, err = m.sidesOn(ctx, base, ours, theirs)
	if err != nil {
		return "", nil, err
	}
	return m.MergeCommits(ctx, ours, theirs)
}

// sidesOn returns commits of ours and theirs whose only parent has base's files. Before git 2.40, that is the only way
// to tell merge-tree the base.
func (m *Mirror) sidesOn(ctx context.Context, base, ours, theirs string) (ourCommit, theirCommit string, _ error) {
	root, err := m.scratchCommit(ctx, base)
	if err != nil {
		return "", "", err
	}
	ourCommit, err = m.scratchCommit(ctx, ours, "-p", root)
	if err != nil {
		return "", "", err
	}
	theirCommit, err = m.scratchCommit(ctx, theirs, "-p", root)
	return ourCommit, theirCommit, err
}

// scratchCommit wraps a tree in a commit that is never published. The same arguments give the same commit.
func (m *Mirror) scratchCommit(ctx context.Context, tree string, args ...string) (string, error) {
	env := Identity{Name: "Handoff", Email: "handoff@handoff.invalid"}.env()
	env = append(env, "GIT_AUTHOR_DATE=@0 +0000", "GIT_COMMITTER_DATE=@0 +0000")
	args = append([]string{"commit-tree", "--no-gpg-sign", "-m", "One side of a merge", tree + "^{tree}"}, args...)
	return command{dir: m.dir, env: env}.run(ctx, args...)
}

// MergeCommits is Merge with the base that the two commits' history gives.
func (m *Mirror) MergeCommits(ctx context.Context, ours, theirs string) (tree string, conflicts []string, err error) {
	merged, err := mergeTree(ctx, command{dir: m.dir}, ours, theirs)
	return merged.Tree, merged.Conflicts(), err
}

func mergeTree(ctx context.Context, c command, ours, theirs string) (MergeResult, error) {
	const conflicted, badUsage = 1, 129 // git's exit codes.
	var output bytes.Buffer
	c.stdout = &output
	_, err := c.run(ctx, "merge-tree", "--write-tree", "--no-messages", "-z", ours, theirs)
	fields := splitNUL(output.String())
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil && len(fields) > 0, ExitedWith(err, conflicted) && len(fields) > 1:
		return MergeResult{Tree: fields[0], Unmerged: fields[1:]}, nil
	case !exited:
		return MergeResult{}, fmt.Errorf("merging %s into %s: %w", theirs, ours, err)
	case ExitedWith(err, badUsage):
		return MergeResult{}, fault.Permanent("Upgrade git on the server.", "merging needs git 2.38 or later")
	}
	return MergeResult{}, fault.Permanent("Merge it with git yourself.", "git cannot merge the branches: %w", err)
}

// MergeOf returns the commit on the way to tip that merged head in, and its first parent. A fast-forward leaves none.
func (m *Mirror) MergeOf(ctx context.Context, head, tip string) (merge, before string, err error) {
	listing, err := m.git(ctx, "rev-list", "--merges", "--ancestry-path", "--parents", "--end-of-options",
		head+".."+tip)
	for line := range strings.Lines(listing) {
		if commits := strings.Fields(line); len(commits) == 3 && commits[2] == head {
			merge = commits[0]
			before = commits[1]
		}
	}
	return merge, before, err
}

// PushMerge moves a branch of any name from expected to a merge commit on top of it, at a person's request.
// It gives ErrMoved if the branch is elsewhere.
func (m *Mirror) PushMerge(ctx context.Context, remote Remote, branch, merge, expected string) error {
	if !IsBranchName(branch) || !IsObjectID(merge) || !m.IsAncestor(ctx, expected, merge) {
		return fault.Permanent("", "refusing to push %q: it would rewrite the history of %q", merge, branch)
	}
	report, err := m.pushWithLease(ctx, remote, branch, merge, expected)
	switch {
	case err == nil:
		return nil
	case strings.Contains(report, "(stale info)"), isTransientRejection(report):
		return ErrMoved
	case strings.Contains(report, "currently checked out"):
		return fault.Permanent("Run “git config receive.denyCurrentBranch updateInstead” there, "+
			"so that a push also updates a clean work tree.",
			"the branch %s is checked out in %s, so git refuses to move it", branch, remote.URL)
	case strings.Contains(report, "[remote rejected]"):
		return fault.Permanent("Put that right, or merge with git yourself.",
			"the remote rejected the push to %s %s\n%w", branch, rejectionIn(report), err)
	}
	return err
}
