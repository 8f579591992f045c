package workspace

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/workspace/sandbox"
)

// This file is a shortcut to the tree that stageAll gives. On an overlay, the upper directory tells which paths have
// changed since the last snapshot. While git's own files stay the same, only those paths can differ in the tree. Git
// stages them in an index that has nothing else, so the cost does not grow with the repository.

const (
	maxEditedPaths, maxEditedBytes = 500, 8 << 20
	// maxArgumentBytes leaves room on a command line for the paths' parents too.
	maxArgumentBytes = 32 << 10
	// editsIndex is the index of the edited paths.
	editsIndex = ownDir + "/edits"
)

// errNoShortcut means that only stageAll can give the tree.
var errNoShortcut = errors.New("the changes are more than plain edits")

// baseline is the upper directory as it was when a tree was staged.
type baseline struct {
	upper *sandbox.Upper
	tree  string
}

// stageChanges returns the tree that stageAll would. If it knows the objects that are new since the last snapshot, it
// lists them as git rev-list does.
func (c *Clone) stageChanges(ctx context.Context) (tree string, objects []byte, err error) {
	if c.upperDir == "" {
		tree, err = c.stageAll(ctx)
		return tree, nil, err
	}
	last := c.baseline
	c.baseline = baseline{}
	// This comes before the listing, since it waits for the files. stageAll repairs a repository that is broken.
	fingerprint, err := c.readFingerprint(ctx)
	if err != nil && !errors.Is(err, errGitFailed) {
		return "", nil, err
	}
	before := c.listUpper()
	err = errNoShortcut
	if before != nil && last.tree == c.tree && c.stateIsRead && fingerprint == c.fingerprint {
		tree, objects, err = c.stageEdits(ctx, last.upper, before)
	}
	if errors.Is(err, errNoShortcut) || errors.Is(err, errGitFailed) {
		tree, err = c.stageAll(ctx)
	}
	if err != nil || before == nil {
		return tree, objects, err
	}
	// If a process wrote meanwhile, the tree may have a file that is in no listing.
	if after := c.listUpper(); after != nil && !after.WrittenSince(before) {
		c.baseline = baseline{upper: before, tree: tree}
	}
	return tree, objects, nil
}

// listUpper returns nil if the upper directory cannot be listed.
func (c *Clone) listUpper() *sandbox.Upper {
	upper, _ := sandbox.ListUpper(c.upperDir, ".git")
	return upper
}

// stageEdits needs git's own files to be as they were at the last snapshot.
func (c *Clone) stageEdits(ctx context.Context, last, now *sandbox.Upper) (tree string, objects []byte, _ error) {
	paths, size := now.ChangedSince(last)
	if len(paths) == 0 {
		return c.tree, nil, nil
	}
	isSmallEdit := len(paths) <= maxEditedPaths && size <= maxEditedBytes && fitArguments(paths)
	if !c.isLarge || !isSmallEdit || !c.arePlain(paths) {
		return "", nil, errNoShortcut
	}
	paths = outermost(paths)
	staged, err := c.stagePaths(ctx, paths)
	if err != nil {
		return "", nil, err
	}
	return c.sh.graft(ctx, c.tree, paths, staged)
}

// fitArguments reports whether the paths can be a command's arguments, which reach the sandbox as JSON.
func fitArguments(paths []string) bool {
	listing := listOf(paths)
	return len(listing) <= maxArgumentBytes && utf8.Valid(listing)
}

// arePlain reports whether the paths affect no others, and get no special treatment from git or from stageAll.
func (c *Clone) arePlain(paths []string) bool {
	omitted := c.stager.omitted
	special := slices.Concat(c.layout.Unconverted, c.layout.Empty, c.layout.Shown,
		omitted.tooLarge, omitted.unreadable, omitted.worktrees)
	for _, entry := range c.state.Flagged {
		_, name, _ := strings.Cut(entry, " ")
		special = append(special, name)
	}
	for _, entry := range c.state.Unmerged {
		_, name, _ := strings.Cut(entry, "\t")
		special = append(special, name)
	}
	for name, change := range c.stager.staged {
		// An entry of git add -N looks like an empty file.
		if change.oversized || change.mode == submoduleMode || change.object == emptyBlob {
			special = append(special, name)
		}
	}
	return !slices.ContainsFunc(paths, func(name string) bool {
		return isGitsOwn(name) || slices.ContainsFunc(special, func(other string) bool {
			return isWithin(name, other) || isWithin(other, name)
		})
	})
}

func isGitsOwn(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == ".git" || part == ".gitignore" || part == ".gitattributes" || part == ".gitmodules"
	})
}

// stagePaths returns what `git add -A` would leave in the index at or below the paths, as git ls-files lists it.
func (c *Clone) stagePaths(ctx context.Context, paths []string) ([]byte, error) {
	var repositories []string
	for _, dir := range parentsOf(paths) {
		repositories = append(repositories, path.Join(dir, ".git"))
	}
	nested, err := c.sh.builtin(ctx, sandbox.ListSizes, repositories)
	if err != nil {
		return nil, err
	}
	if len(nested) > 0 {
		return nil, errNoShortcut
	}
	// With one of these settings, git may read files that nothing here watches, or entries that this index lacks.
	const script = `set -eo pipefail
		git config --get-regexp '^core\.(excludesfile|attributesfile|ignorecase|ignorestat|sparsecheckout)$' && exit 1
		rm -f "$GIT_INDEX_FILE"{,.lock}
		git ls-tree -rz "$1" -- "${@:2}" | git update-index -z --index-info
		git ls-files -z --cached --others --exclude-standard -- "${@:2}" |
			git update-index -z --add --remove --replace --stdin
		git ls-files -z --stage`
	sh := c.sh
	sh.env = []string{"GIT_INDEX_FILE=" + sh.root + "/" + editsIndex, literalPaths}
	return sh.script(ctx, script, append([]string{c.state.Index}, paths...)...)
}

func isWithin(name, dir string) bool {
	rest, found := strings.CutPrefix(name, dir)
	return found && (rest == "" || rest[0] == '/')
}

// outermost leaves out the paths that are below another.
func outermost(paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(name string) bool {
		return slices.ContainsFunc(paths, func(other string) bool { return other != name && isWithin(name, other) })
	})
}

// parentsOf returns the directories that lead to the paths, less the top one.
func parentsOf(paths []string) (dirs []string) {
	for _, name := range paths {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}
