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

// MergeTree returns the files that merging head into base gives, or else the paths that conflict.
func (m *Mirror) MergeTree(ctx context.Context, base, head string) (tree string, conflicts []string, err error) {
	if m.descends(ctx, head, base) {
		tree, err = m.TreeOf(ctx, head)
		return tree, nil, err
	}
	var output bytes.Buffer
	_, err = command{
		dir:    m.dir,
		stdout: &output,
	}.run(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, head)
	fields := strings.FieldsFunc(output.String(), func(r rune) bool { return r == 0 })
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil && len(fields) > 0:
		return fields[0], nil, nil
	case !exited:
		return "", nil, fmt.Errorf("merging %s into %s: %w", head, base, err)
	case exit.ExitCode() == 1 && len(fields) > 1:
		return "", fields[1:], nil
	case exit.ExitCode() == 129:
		return "", nil, fault.Permanent("Upgrade git on the server.",
			"merging into a branch that has moved needs git 2.38 or later")
	}
	return "", nil, fault.Permanent("Merge it with git yourself.", "git cannot merge the branches: %w", err)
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
	if !IsBranchName(branch) || !IsObjectID(merge) || !m.descends(ctx, merge, expected) {
		return fault.Permanent("", "refusing to push %q: it would rewrite the history of %q", merge, branch)
	}
	report, err := m.pushWithLease(ctx, remote, branch, merge, expected)
	switch {
	case err == nil:
		return nil
	case strings.Contains(report, "(stale info)"), passingRejection(report):
		return ErrMoved
	case strings.Contains(report, "currently checked out"):
		return fault.Permanent(
			"Run “git config receive.denyCurrentBranch updateInstead” there, so that a push also updates a clean work tree.",
			"the branch %s is checked out in %s, so git refuses to move it",
			branch,
			remote.URL,
		)
	case strings.Contains(report, "[remote rejected]"):
		return fault.Permanent("Put that right, or merge with git yourself.",
			"the remote rejected the push to %s %s\n%w", branch, rejectionIn(report), err)
	}
	return err
}
