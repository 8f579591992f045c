package workspace

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/workspace/git"
)

// operationFiles are the files and directories in .git by which git remembers an operation that is under way.
const operationFiles = "MERGE_* SQUASH_MSG AUTO_MERGE CHERRY_PICK_HEAD REVERT_HEAD REBASE_HEAD BISECT_* " +
	"rebase-merge rebase-apply sequencer"

// gitState is all of the agent's repository but its files. Only a sandbox ever interprets it. It is stored with gob,
// because paths need not be UTF-8, so its fields' names are a storage format.
type gitState struct {
	// Parent is the task's commit that the agent was building on.
	Parent string
	// Head is a commit, and HeadRef the ref that it was reached by, unless it was detached.
	Head, HeadRef string
	// Refs has "OBJECT NAME" for each of the agent's own refs.
	Refs []string
	// Index is the tree of the index, less the entries of `git ls-files --unmerged` and those of `git add -N`.
	// If nothing is staged, it is Parent.
	Index              string
	Unmerged, Intended []string
	// Flagged has the entries of `git ls-files -v` that are skip-worktree or assume-unchanged.
	Flagged []string
	// Operation is a tar archive of operationFiles. Files is one of the stash's log and the like.
	Operation, Files     []byte
	Config, GlobalConfig []string
	// Excludes has the lines that the agent added to info/exclude.
	Excludes, GlobalIgnore []byte
	// GlobalIgnorePath is absolute, or relative to the home directory.
	GlobalIgnorePath string
	// Merged lists the tips of the side branches whose work one of Handoff's commits has.
	Merged []string
	// EditedLeftovers lists the files that setup made and the agent changed, in any workspace so far.
	EditedLeftovers []string

	// Pack holds the objects that all of this needs, beyond those of Parent and Tree.
	Pack []byte
	Tree string
}

// forgetSavedState makes the next snapshot carry the state, even if it looks unchanged.
func (c *Clone) forgetSavedState() {
	c.fingerprint = ""
	c.stateIsRead = false
	c.stateIsSaved = false
}

// saveState returns the encoded state, or nil if the last snapshot had the same.
func (c *Clone) saveState(ctx context.Context) (_ []byte, err error) {
	state := c.state
	if !c.stateIsRead {
		state, err = c.readState(ctx)
		if err != nil {
			return nil, err
		}
		if err := c.readPosition(ctx, state); err != nil {
			return nil, err
		}
		c.stateIsRead = true
	}
	state.EditedLeftovers, err = c.editedLeftovers(ctx)
	if err != nil {
		return nil, err
	}
	state.Pack = c.state.Pack
	state.Tree = c.state.Tree
	if c.stateIsSaved && reflect.DeepEqual(state, c.state) {
		return nil, nil
	}
	state.Tree = c.tree
	state.Pack, err = c.packState(ctx, state)
	if err != nil {
		return nil, err
	}
	c.state = state
	c.stateIsSaved = true
	var encoded bytes.Buffer
	err = gob.NewEncoder(&encoded).Encode(state)
	return encoded.Bytes(), err
}

// readState needs a current listing of what is staged.
func (c *Clone) readState(ctx context.Context) (gitState, error) {
	const script = `archive() {
			local found=() name
			for name; do test -e "$name" && found+=("$name"); done
			test ${#found[@]} = 0 || tar -cf - "${found[@]}"
		}
		git for-each-ref --format='%(HEAD)%(objectname) %(refname)'; next
		git ls-files -z -v | grep -azv '^[HM] '; next
		cd .git || exit
		archive ` + operationFiles + `; next
		archive logs/refs/stash ORIG_HEAD info/attributes info/sparse-checkout; next
		cd "$GIT_WORK_TREE" || exit
		cat .git/info/exclude; next
		ignore=$(git config --path core.excludesFile) || ignore=~/.config/git/ignore
		printf %s "$ignore"; next
		test ! -f "$ignore" || head -c 1M -- "$ignore"; next
		` + listConfig
	parts, err := c.sh.sections(ctx, 10, []byte(c.gitFiles["config"]), script)
	if err != nil {
		return gitState{}, err
	}
	state := gitState{
		Parent:       c.parent,
		Index:        c.parent,
		Flagged:      names(parts[1]),
		Operation:    parts[2],
		Files:        parts[3],
		Excludes:     []byte(strings.Join(without(linesOf(parts[4]), linesOf(c.layout.Excludes)), "\n")),
		Config:       addedSettings(parts[7], parts[8]),
		GlobalConfig: without(names(parts[9]), c.layout.GlobalConfig),
		Merged:       c.state.Merged,
	}
	// An ignore file in the work tree is one of the task's files.
	if file := string(parts[5]); path.IsAbs(file) && !strings.HasPrefix(file, c.sh.root+"/") {
		state.GlobalIgnorePath = strings.TrimPrefix(file, c.sh.home+"/")
		state.GlobalIgnore = parts[6]
	}
	if err := c.readRefs(ctx, &state, parts[0]); err != nil || len(c.stager.staged) == 0 {
		return state, err
	}
	err = c.readIndex(ctx, &state)
	return state, err
}

// readRefs fills in the refs and HEAD. In the listing, a star starts the line of HEAD's branch, and a space the others.
func (c *Clone) readRefs(ctx context.Context, state *gitState, listing []byte) error {
	var refs []string
	for _, entry := range linesOf(listing) {
		refs = append(refs, entry[1:])
		if entry[0] == '*' {
			state.Head, state.HeadRef, _ = strings.Cut(entry[1:], " ")
		}
	}
	state.Refs = c.ownRefs(refs)
	if state.HeadRef != "" {
		return nil
	}
	// HEAD is detached, or on a branch that has no commit yet.
	parts, err := c.sh.sections(ctx, 2, nil, `git rev-parse -q --verify HEAD; next; git symbolic-ref -q HEAD; :`)
	if err != nil {
		return err
	}
	state.Head = line(parts[0])
	state.HeadRef = line(parts[1])
	return nil
}

// readIndex fills in what is staged.
func (c *Clone) readIndex(ctx context.Context, state *gitState) error {
	const script = `cp -p .git/index "$GIT_INDEX_FILE"
		git ls-files -z --unmerged >.git/handoff/unmerged
		if test -s .git/handoff/unmerged; then
			cat .git/handoff/unmerged
			cut -z -f2- .git/handoff/unmerged | git update-index -z --force-remove --stdin
		fi; next
		git write-tree; next
		git diff-files -z --name-only --diff-filter=A; :`
	parts, err := c.sh.onIndexCopy().sections(ctx, 3, nil, script)
	if err != nil {
		return err
	}
	state.Unmerged = names(parts[0])
	state.Index = line(parts[1])
	state.Intended = names(parts[2])
	return nil
}

// globalIgnorePath returns where this workspace has a state's global ignore file.
func (c *Clone) globalIgnorePath(state gitState) string {
	if path.IsAbs(state.GlobalIgnorePath) {
		return state.GlobalIgnorePath
	}
	return path.Join(c.sh.home, cmp.Or(state.GlobalIgnorePath, ".config/git/ignore"))
}

func linesOf(text []byte) []string {
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

// ownRefs leaves out the refs that every new clone gets from origin.
func (c *Clone) ownRefs(listed []string) []string {
	refs := without(listed, linesOf([]byte(c.gitFiles["packed-refs"])))
	all := slices.Clone(refs)
	return slices.DeleteFunc(refs, func(ref string) bool {
		object, name, _ := strings.Cut(ref, " ")
		if name == "refs/heads/"+c.baseRef && c.baseRef != c.branch {
			return slices.Contains(all, object+" refs/remotes/origin/"+c.baseRef)
		}
		return strings.HasPrefix(name, "refs/remotes/")
	})
}

var objectName = lazyregexp.New(`\b[0-9a-f]{40}\b`)

// packState returns no pack if the objects are too many. The refs that need them are then lost in a rebuild.
func (c *Clone) packState(ctx context.Context, state gitState) ([]byte, error) {
	mentions := slices.Concat(state.Refs, state.Unmerged,
		[]string{state.Head, state.Index, string(state.Operation), string(state.Files)})
	wanted := objectName.FindAllString(strings.Join(mentions, "\n"), -1)
	wanted = without(wanted, []string{state.Parent, state.Tree})
	if len(wanted) == 0 {
		return nil, nil
	}
	input := strings.Join(append(wanted, "^"+state.Parent, "^"+state.Parent+"^{tree}", "^"+state.Tree, ""), "\n")
	var pack []byte
	objects, err := c.sh.run(ctx, []byte(input), "git", "rev-list", "--objects", "--ignore-missing", "--stdin")
	if err == nil {
		pack, err = c.pack(ctx, objects, state.Tree)
	}
	if errors.Is(err, git.ErrTooLarge) || errors.Is(err, errGitFailed) {
		return nil, nil
	}
	return pack, err
}
