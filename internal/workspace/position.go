package workspace

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/workspace/git"
)

// Position says where the agent's HEAD is. It is the sandbox's word, so the worker checks what it relies on.
type Position struct {
	// Operation is the git command that is under way, such as "rebase", or empty.
	Operation string
	// Astray means that HEAD lacks commits of the task or of its base, so that a commit of the files would undo them.
	Astray bool
	// Base is the newest commit of the base branch that HEAD or a merge under way contains. Fork is the newest that the
	// task's commit contains. They differ once the agent has merged the base, or rebased on it.
	Base, Fork string
	// MergesBase means that the operation is a merge of the base branch.
	MergesBase bool
}

// Settled reports whether the files are fit to be committed if the agent is interrupted.
func (p Position) Settled() bool { return p.Operation == "" && !p.Astray }

// readPosition takes the state as it is now.
func (c *Clone) readPosition(ctx context.Context, state gitState) error {
	onParent := state.Head == c.parent && state.HeadRef == "refs/heads/"+c.branch
	if onParent && len(state.Operation) == 0 && len(state.Unmerged) == 0 {
		return c.readFork(ctx)
	}
	const script = `branch=refs/heads/$1 base=refs/remotes/origin/$2 parent=$3
		if test -f .git/rebase-apply/applying; then echo am
		elif test -d .git/rebase-merge -o -d .git/rebase-apply; then echo rebase
		elif test -f .git/BISECT_LOG; then echo bisect
		elif test -f .git/REVERT_HEAD; then echo revert
		elif test -f .git/CHERRY_PICK_HEAD -o -d .git/sequencer; then echo cherry-pick
		elif test -f .git/MERGE_HEAD; then echo merge
		elif test -n "$(git ls-files --unmerged)"; then echo "` + UnmergedPaths + `"
		fi; next
		fork=$(git merge-base "$base" "$parent")
		echo "$fork"; next
		merging=$(test ! -f .git/MERGE_HEAD || cat .git/MERGE_HEAD)
		git merge-base "$base" HEAD $merging; next
		test -n "$merging" && git merge-base --is-ancestor "$merging" "$base" && echo yes; next
		if test -n "$fork" && ! git merge-base --is-ancestor "$fork" HEAD; then
			echo yes
		elif test "$(git symbolic-ref -q HEAD)" != "$branch"; then
			git rev-list -1 --right-only --cherry-pick --no-merges "HEAD...$branch"
		fi; :`
	parts, err := c.sh.sections(ctx, 5, nil, script, c.branch, c.baseRef, c.parent)
	if err != nil {
		return err
	}
	c.position = Position{Operation: line(parts[0]), MergesBase: len(parts[3]) > 0, Astray: len(parts[4]) > 0}
	if git.IsObjectID(line(parts[1])) && git.IsObjectID(line(parts[2])) {
		c.position.Fork = line(parts[1])
		c.position.Base = line(parts[2])
	}
	return nil
}

// readFork reads the position of an agent that is still on the task's commit, as most are.
func (c *Clone) readFork(ctx context.Context) error {
	fork, err := c.sh.run(ctx, nil, "git", "merge-base", "refs/remotes/origin/"+c.baseRef, c.parent)
	if err != nil && !errors.Is(err, errGitFailed) { // Git fails if the agent has deleted the ref.
		return err
	}
	c.position = Position{}
	if git.IsObjectID(line(fork)) {
		c.position = Position{Base: line(fork), Fork: line(fork)}
	}
	return nil
}

// UnmergedPaths is the Operation of conflicts that no command remembers, as after git stash pop.
const UnmergedPaths = "unmerged paths"

// CommitConcludes reports whether the operation has no further steps, so that a commit of the files would end it.
func (p Position) CommitConcludes() bool {
	return p.Operation == "merge" || p.Operation == UnmergedPaths
}
