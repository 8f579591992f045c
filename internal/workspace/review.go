package workspace

import (
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/workspace/git"
)

// Review lists what a commit of the last snapshot would lose or get wrong.
type Review struct {
	Position
	// Marked lists the unmerged files that still have conflict markers.
	Marked []string
	// SideWork lists the stashes and branches that have work which the files lack.
	SideWork []SideRef
	// These paths are left out of the snapshot, although git shows them.
	TooLarge, Unreadable, Worktrees []string
	// EditedLeftovers are ignored because setup made them, and have changed since.
	EditedLeftovers []string
	// LocalSubmodules are at a commit that the agent made, which exists nowhere else.
	LocalSubmodules []string
}

// SideRef is a stash or a branch.
type SideRef struct{ Name, Commit string }

// Review looks at the agent's repository before a commit.
func (c *Clone) Review(ctx context.Context) (review Review, err error) {
	if c.state.Parent == "" {
		return review, nil // The agent has run nothing that could change its repository.
	}
	state := c.state
	if !c.stateIsRead {
		if _, err := c.stageAll(ctx); err != nil {
			return review, err
		}
		state, err = c.readState(ctx)
		if err != nil {
			return review, err
		}
		if err := c.readPosition(ctx, state); err != nil {
			return review, err
		}
	}
	review = Review{
		Position:        c.position,
		TooLarge:        slices.Sorted(slices.Values(c.stager.omitted.tooLarge)),
		Unreadable:      c.stager.omitted.unreadable,
		Worktrees:       slices.Sorted(slices.Values(c.stager.omitted.worktrees)),
		EditedLeftovers: c.state.EditedLeftovers,
	}
	review.LocalSubmodules, err = c.localSubmodules(ctx)
	if err != nil {
		return review, err
	}
	isSideRef := func(ref string) bool { return !strings.HasSuffix(ref, " refs/heads/"+c.branch) }
	if len(state.Unmerged) == 0 && !slices.ContainsFunc(state.Refs, isSideRef) {
		return review, nil
	}
	// lacks succeeds if the snapshot differs from the commit $2 in a file that changed between $1 and $2.
	const script = `tree=$1 branch=$2 parent=$3 merged=$4
		lacks() {
			! git diff-tree -r -z --root --no-commit-id --name-only $1 "$2" |
				xargs -0r git --literal-pathspecs diff-tree -r --quiet "$2" "$tree" --
		}
		git for-each-ref --format='%(objectname) %(refname)' --no-merged HEAD refs/heads | while read -r tip ref; do
			[[ $ref = "refs/heads/$branch" || $merged = *$tip* ]] && continue
			own=$(git rev-list -1 --right-only --cherry-pick --no-merges "HEAD...$tip" --not --remotes "$parent")
			test -n "$own" && lacks "$(git merge-base HEAD "$tip")" "$tip" && echo "$tip ${ref#refs/heads/}"
		done
		git log -g --format='%H %gd %P' refs/stash -- 2>/dev/null | while read -r tip name head _ untracked; do
			{ lacks "$head" "$tip" || { test -n "$untracked" && lacks "" "$untracked"; }; } && echo "$tip $name"
		done
		next
		git ls-files -z --unmerged | cut -z -f2- | uniq -z | xargs -0r grep -lsZE '^(<{7}|>{7}) ' --; :`
	parts, err := c.sh.sections(ctx, 2, nil, script, c.tree, c.branch, c.parent, strings.Join(c.state.Merged, " "))
	if err != nil {
		return review, err
	}
	for _, entry := range linesOf(parts[0]) {
		commit, name, _ := strings.Cut(entry, " ")
		review.SideWork = append(review.SideWork, SideRef{Name: name, Commit: commit})
	}
	review.Marked = names(parts[1])
	return review, nil
}

func (c *Clone) localSubmodules(ctx context.Context) (paths []string, _ error) {
	submodules, err := c.stager.allSubmodules(ctx, c.submodules, c.layout)
	if err != nil {
		return nil, err
	}
	const script = `test -e "$GIT_DIR" && me=$(git config user.email) &&
		test "$(git log -1 --format=%ce)" = "$me" && git rev-list -1 HEAD --not --remotes; :`
	for _, s := range submodules {
		parts, err := c.sh.inSubmodule(ctx, s, 1, script)
		if err != nil {
			return nil, err
		}
		if head := line(parts[0]); git.IsObjectID(head) && (s.Mirror == nil || !s.Mirror.Has(ctx, head)) {
			paths = append(paths, s.Path)
		}
	}
	return paths, nil
}
