package git

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/task"
)

// Guard says which branches a push may move.
type Guard struct {
	// Prefix starts the names of the branches that Handoff may create.
	Prefix string
	// Adopted means that a person had the task take over the branch, whatever its name.
	Adopted bool
	// Never lists the branches that are refused in any case: the default branch and the task's base.
	Never []string
}

func (g Guard) allows(branch, expected string) bool {
	switch {
	case !IsBranchName(branch), slices.Contains(g.Never, branch):
		return false
	case g.Adopted:
		return expected != "" // An adopted branch is only ever moved, never created.
	}
	return g.Prefix != "" && strings.HasPrefix(branch, g.Prefix)
}

// nameCollision matches how git and GitHub refuse a branch such as next/fix while the branch next exists.
var nameCollision = lazyregexp.New(`' exists; cannot create '|\((refname|directory file) conflict\)`)

// Push moves a branch that the guard allows to commit.
// The remote's branch must be at expected, or absent if that is empty, so a push neither overwrites a person's work nor
// brings back what they removed. It is safe to repeat.
func (m *Mirror) Push(ctx context.Context, remote Remote, branch, commit, expected string, guard Guard) error {
	if !guard.allows(branch, expected) || !IsObjectID(commit) {
		return fault.Permanent("", "refusing to push %q to %q: Handoff pushes only commits, to its own %s branches",
			commit, branch, guard.Prefix)
	}
	if expected != "" && !m.IsAncestor(ctx, expected, commit) {
		return fault.Permanent("", "refusing to push %s: it would rewrite the history of %s", commit, branch)
	}
	report, err := m.pushWithLease(ctx, remote, branch, commit, expected)
	switch {
	case err == nil:
		return nil
	case strings.Contains(report, "(stale info)"):
		return m.pushAfterMove(ctx, remote, branch, commit, expected, guard)
	case strings.Contains(report, "currently checked out"):
		return fault.Permanent("Switch that repository to another branch.",
			"the branch %s is checked out in %s, so git refuses to move it", branch, remote.URL)
	case nameCollision.MatchString(report + err.Error()):
		return fault.Permanent("Change the repository's setting branch_prefix and start the task again, "+
			"or rename the other branch and have the task continue.",
			"git cannot create the branch %s, because another branch has the name of one of its folders\n%w",
			branch, err)
	case serverRejection.MatchString(report):
		return fault.Outage(
			fault.GitServer,
			fmt.Errorf("the push to %s failed %s\n%w", branch, rejectionIn(report), err),
		)
	case strings.Contains(report, "[remote rejected]") && !isTransientRejection(report):
		fix := "Change the rule so that Handoff may push to " + branch + ", or tell the agent what to leave out."
		// A rule on names can have any wording, and it strikes when the branch is created.
		if expected == "" && !task.MentionsSignOff(err.Error()) {
			fix += " " + task.BranchPrefixAdvice
		}
		return fault.Permanent(fix, "the remote rejected the push to %s %s\n%w", branch, rejectionIn(report), err)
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
	return strings.Contains(report, "cannot lock ref") || strings.Contains(report, "failed to update ref")
}

// pushAfterMove handles a branch that is not where it was expected. If an earlier push of ours moved it, and only the
// response was lost, the push is repeated. If a person moved it, that is an error.
func (m *Mirror) pushAfterMove(
	ctx context.Context, remote Remote, branch, commit, expected string, guard Guard,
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
		return m.Push(ctx, remote, branch, commit, actual, guard)
	}
	return fault.Permanent("The agent can merge their work and go on from it.",
		"someone else pushed to %s, and Handoff will not overwrite their work", branch)
}

// IsAncestor reports whether ancestor is commit, or is in its history.
func (m *Mirror) IsAncestor(ctx context.Context, ancestor, commit string) bool {
	_, err := m.git(ctx, "merge-base", "--is-ancestor", "--end-of-options", ancestor, commit)
	return err == nil
}

// Between reports whether commit descends from start and is an ancestor of end. An empty start is not checked.
func (m *Mirror) Between(ctx context.Context, start, commit, end string) bool {
	return m.IsAncestor(ctx, commit, end) && (start == "" || m.IsAncestor(ctx, start, commit))
}

// MergeBase returns the newest commit that two others share.
func (m *Mirror) MergeBase(ctx context.Context, a, b string) (string, error) {
	return m.git(ctx, "merge-base", "--end-of-options", a, b)
}
