package git

import (
	"context"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/task"
)

// Push moves a branch to commit. It must be a copilot/ branch, unless a person had the task adopt it.
// The remote's branch must be at expected, or absent if that is empty, so a push neither overwrites a person's work nor
// brings back what they removed. It is safe to repeat.
func (m *Mirror) Push(ctx context.Context, remote Remote, branch, commit, expected string, adopted bool) error {
	allowed := strings.HasPrefix(branch, task.BranchPrefix)
	if adopted {
		allowed = expected != "" // An adopted branch is only ever moved, never created.
	}
	if !allowed || !IsBranchName(branch) || !IsObjectID(commit) {
		return fault.Permanent("", "refusing to push %q to %q: Handoff pushes only commits, to %s branches",
			commit, branch, task.BranchPrefix)
	}
	if expected != "" && !m.descends(ctx, commit, expected) {
		return fault.Permanent("", "refusing to push %s: it would rewrite the history of %s", commit, branch)
	}
	report, err := m.pushWithLease(ctx, remote, branch, commit, expected)
	switch {
	case err == nil:
		return nil
	case strings.Contains(report, "(stale info)"):
		return m.pushAfterMove(ctx, remote, branch, commit, expected, adopted)
	case strings.Contains(report, "currently checked out"):
		return fault.Permanent("Switch that repository to another branch.",
			"the branch %s is checked out in %s, so git refuses to move it", branch, remote.URL)
	case strings.Contains(report, "[remote rejected]") && !isTransientRejection(report):
		return fault.Permanent("Change the rule so that Handoff may push to "+task.BranchPrefix+"* branches, "+
			"or tell the agent what to leave out.",
			"the remote rejected the push to %s %s\n%w", branch, rejectionIn(report), err)
	}
	return err
}

func (m *Mirror) pushWithLease(
	ctx context.Context, remote Remote, branch, commit, expected string,
) (report string, err error) {
	ref := "refs/heads/" + branch
	return remote.run(ctx, command{dir: m.dir},
		"push", "--porcelain", "--no-verify", "--force-with-lease="+ref+":"+expected, "--", remote.URL, commit+":"+ref)
}

func rejectionIn(report string) string {
	_, reason, _ := strings.Cut(report, "[remote rejected] ")
	reason, _, _ = strings.Cut(reason, "\n")
	return reason
}

func isTransientRejection(report string) bool {
	return strings.Contains(report, "cannot lock ref") || strings.Contains(report, "Internal Server Error") ||
		strings.Contains(report, "failed to update ref")
}

// pushAfterMove handles a branch that is not where it was expected. If an earlier push of ours moved it, and only the
// response was lost, the push is repeated. If a person moved it, that is an error.
func (m *Mirror) pushAfterMove(
	ctx context.Context, remote Remote, branch, commit, expected string, adopted bool,
) error {
	actual, err := remote.branchTip(ctx, branch)
	switch {
	case err != nil:
		return err
	case actual == expected:
		return fmt.Errorf("the branch %s moved during the push", branch)
	case actual == "":
		return fault.Permanent(fmt.Sprintf("Restore it at commit %s, or start a new task.", expected),
			"someone deleted the branch %s, and Handoff will not bring it back", branch)
	case m.Between(ctx, expected, actual, commit):
		return m.Push(ctx, remote, branch, commit, actual, adopted)
	}
	return fault.Permanent("The agent can merge their work and go on from it.",
		"someone else pushed to %s, and Handoff will not overwrite their work", branch)
}

// Between reports whether commit descends from start and is an ancestor of end. An empty start is not checked.
func (m *Mirror) Between(ctx context.Context, start, commit, end string) bool {
	return m.descends(ctx, end, commit) && (start == "" || m.descends(ctx, commit, start))
}

// MergeBase returns the newest commit that two others share.
func (m *Mirror) MergeBase(ctx context.Context, a, b string) (string, error) {
	return m.git(ctx, "merge-base", "--end-of-options", a, b)
}

func (m *Mirror) descends(ctx context.Context, commit, ancestor string) bool {
	_, err := m.git(ctx, "merge-base", "--is-ancestor", "--end-of-options", ancestor, commit)
	return err == nil
}
