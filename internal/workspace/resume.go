package workspace

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// SavedState is the state of an agent's repository, as a snapshot recorded it.
type SavedState struct{ state gitState }

// DecodeState reads Snapshot.State.
func DecodeState(encoded []byte) (saved SavedState, _ error) {
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&saved.state); err != nil {
		return saved, fmt.Errorf("reading the state of the agent's repository: %w", err)
	}
	return saved, nil
}

// Needs lists the objects that the mirror must have for Resume.
func (s SavedState) Needs() []string { return []string{s.state.Parent, s.state.Tree} }

// Resume brings a new workspace's repository to a saved state. Branches, the stash and the configuration always come
// back. HEAD, the index and an operation under way come back only if they still describe the files: that is, unless
// the files were rewound or the task has a newer commit.
func (c *Clone) Resume(ctx context.Context, saved SavedState, rewound bool) error {
	state := saved.state
	if err := c.restoreKept(ctx, state); err != nil {
		return err
	}
	c.state = state
	if !rewound && state.Parent == c.parent {
		if fits, err := c.restorePosition(ctx, state); err != nil || fits {
			return err
		}
	}
	if err := c.startOver(ctx, state.Head); err != nil {
		return err
	}
	return c.restoreFlags(ctx, state)
}

// restoreKept restores all but HEAD, the task's branch, the index and the operation.
func (c *Clone) restoreKept(ctx context.Context, state gitState) error {
	refs := slices.DeleteFunc(slices.Clone(state.Refs),
		func(ref string) bool { return strings.HasSuffix(ref, " refs/heads/"+c.branch) })
	const appendLines = `mkdir -p "$(dirname -- "$1")" && touch -- "$1" &&
		new=$(grep -avxFf "$1") && printf '\n%s\n' "$new" >>"$1"`
	steps := []struct {
		input        []byte
		script, file string
	}{
		{input: state.Pack, script: "git unpack-objects -q"},
		{
			input:  []byte(strings.Join(append(refs, ""), "\n")),
			script: `while read -r object name; do git update-ref "$name" "$object"; done`,
		},
		{input: state.Files, script: "tar -xf - -C .git"},
		{input: state.Excludes, script: appendLines, file: ".git/info/exclude"},
		{input: state.GlobalIgnore, script: appendLines, file: c.globalIgnorePath(state)},
	}
	for _, step := range steps {
		if len(step.input) == 0 {
			continue
		}
		// What cannot be restored must not keep the task from going on.
		if _, err := c.sh.pipe(ctx, step.input, step.script+"; :", step.file); err != nil {
			return err
		}
	}
	if err := c.applyConfig(ctx, "--local", state.Config); err != nil {
		return err
	}
	return c.applyConfig(ctx, "--global", state.GlobalConfig)
}

// restorePosition reports whether `git add -A` then gives the workspace's tree, as it must.
func (c *Clone) restorePosition(ctx context.Context, state gitState) (fits bool, _ error) {
	tip := ""
	for _, ref := range state.Refs {
		if object, isOurs := strings.CutSuffix(ref, " refs/heads/"+c.branch); isOurs {
			tip = object
		}
	}
	const script = `set -e
		branch=$1 tip=$2 ref=$3 head=$4 index=$5
		if test -n "$tip"; then git update-ref "$branch" "$tip"; else git update-ref -d "$branch"; fi
		if test -n "$ref"; then git symbolic-ref HEAD "$ref"; else git update-ref --no-deref HEAD "$head"; fi
		test -z "$head" || git update-ref HEAD "$head"
		git read-tree --reset "$index"
		git update-index -z --index-info`
	_, err := c.sh.pipe(ctx, listOf(state.Unmerged), script,
		"refs/heads/"+c.branch, tip, state.HeadRef, state.Head, state.Index)
	if err == nil && len(state.Operation) > 0 {
		_, err = c.sh.pipe(ctx, state.Operation, "tar -xf - -C .git")
	}
	if err == nil && len(state.Intended) > 0 {
		_, err = c.sh.pipe(ctx, listOf(state.Intended),
			"xargs -0 git --literal-pathspecs add --intent-to-add --force --")
	}
	if err == nil {
		err = c.restoreFlags(ctx, state)
	}
	if err == nil {
		err = c.stager.listStaged(ctx, c.parent) // The files have the modes that they should, whatever is staged.
	}
	tree := ""
	if err == nil {
		tree, err = c.stageAll(ctx)
	}
	if errors.Is(err, errGitFailed) {
		return false, nil
	}
	return tree == c.tree, err
}

func (c *Clone) restoreFlags(ctx context.Context, state gitState) error {
	if len(state.Flagged) == 0 {
		return nil
	}
	// git ls-files -v marks skip-worktree with an S, and assume-unchanged with lower case.
	const script = `cat >.git/handoff/flagged
		sed -zn 's/^[Ss] //p' .git/handoff/flagged | xargs -0r git update-index --skip-worktree --
		sed -zn 's/^[a-z] //p' .git/handoff/flagged | xargs -0r git update-index --assume-unchanged --; :`
	_, err := c.sh.pipe(ctx, listOf(state.Flagged), script)
	return err
}

// Committed moves the agent's repository to the task's newest commit, unless it builds on that already. The files stay
// as they are.
func (c *Clone) Committed(ctx context.Context, branch, commit string) error {
	if branch == c.branch && commit == c.parent {
		return nil
	}
	if _, err := c.surveyOrRepair(ctx); err != nil {
		return err
	}
	c.branch = branch
	c.parent = commit
	return c.startOver(ctx, "HEAD")
}

// startOver puts HEAD on the task's branch at its commit, with the files staged and no operation under way. The side
// branches that oldHead contains count as merged from then on, although the commits that merged them are gone.
func (c *Clone) startOver(ctx context.Context, oldHead string) error {
	const script = `git for-each-ref --format='%(objectname)' --merged "$4" refs/heads 2>/dev/null
		(cd .git && rm -rf index.lock HEAD.lock "$1.lock" refs/bisect ` + operationFiles + `)
		git symbolic-ref HEAD "$1" && git update-ref HEAD "$2" && git read-tree --reset "$3"`
	merged, err := c.sh.script(ctx, script, "refs/heads/"+c.branch, c.parent, c.tree, oldHead)
	if err != nil {
		return err
	}
	c.state.Merged = slices.Concat(c.state.Merged, without(linesOf(merged), c.state.Merged))
	c.forgetSavedState()
	return c.stager.listStaged(ctx, c.parent)
}

// Merging makes the agent's repository show that a commit is being merged, unless HEAD contains it already.
func (c *Clone) Merging(ctx context.Context, commit string) error {
	const script = `git merge-base --is-ancestor "$1" HEAD || test -f .git/MERGE_HEAD || {
		echo "$1" >.git/MERGE_HEAD && echo "Merge remote-tracking branch 'origin/$2'" >.git/MERGE_MSG
	}`
	return c.sh.runOnAgentsRepository(ctx, "sh", "-c", script, "sh", commit, c.baseRef)
}

// ShowBase has the agent's repository show origin's branch at a commit.
func (c *Clone) ShowBase(ctx context.Context, branch, commit string) error {
	return c.sh.runOnAgentsRepository(ctx, "git", "update-ref", "refs/remotes/origin/"+branch, commit)
}
