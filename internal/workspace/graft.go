package workspace

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/workspace/git"
)

const (
	treeMode     = "040000"
	literalPaths = "GIT_LITERAL_PATHSPECS=1"
)

type treeEntry struct{ mode, object string }

func (e treeEntry) kind() string {
	switch e.mode {
	case treeMode:
		return "tree"
	case submoduleMode:
		return "commit"
	}
	return "blob"
}

// partialTree has the entries of some of a tree's directories, by directory and name. The top directory is ".".
type partialTree struct {
	dirs map[string]map[string]treeEntry
	// added lists the objects of the new entries, as git rev-list does.
	added []byte
}

// graft replaces all that a tree has at or below the paths with the entries of an index. It reads and writes only the
// directories that lead there. It returns the new tree, and lists the objects that the old one may lack.
func (sh shell) graft(ctx context.Context, tree string, paths []string, index []byte) (string, []byte, error) {
	t, err := sh.readParents(ctx, tree, paths)
	if err != nil {
		return "", nil, err
	}
	for _, name := range paths {
		delete(t.dirs[path.Dir(name)], path.Base(name))
	}
	for _, entry := range names(index) {
		details, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(details)
		if len(fields) != 3 || fields[0] == submoduleMode {
			return "", nil, errNoShortcut
		}
		t.add(name, treeEntry{mode: fields[0], object: fields[1]})
	}
	tree, err = sh.writeTrees(ctx, t)
	if err != nil {
		return "", nil, err
	}
	return tree, t.added, nil
}

// readParents reads the directories that lead to the paths. Each lacks the entries of the others, until writeTrees.
func (sh shell) readParents(ctx context.Context, tree string, paths []string) (*partialTree, error) {
	t := &partialTree{dirs: map[string]map[string]treeEntry{".": {}}}
	args := []string{"git", "ls-tree", "-z", tree, "--", "."}
	for _, dir := range parentsOf(paths) {
		t.dirs[dir] = map[string]treeEntry{}
		args = append(args, dir+"/")
	}
	sh.env = []string{literalPaths}
	listing, err := sh.run(ctx, nil, args...)
	if err != nil {
		return nil, err
	}
	for _, entry := range names(listing) {
		details, name, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(details)
		if len(fields) != 3 || t.dirs[path.Dir(name)] == nil || t.dirs[name] != nil {
			return nil, errNoShortcut
		}
		t.dirs[path.Dir(name)][path.Base(name)] = treeEntry{mode: fields[0], object: fields[2]}
	}
	return t, nil
}

func (t *partialTree) add(name string, entry treeEntry) {
	dir := path.Dir(name)
	if t.dirs[dir] == nil {
		t.dirs[dir] = map[string]treeEntry{}
	}
	t.dirs[dir][path.Base(name)] = entry
	firstLine, _, _ := strings.Cut(name, "\n")
	t.added = fmt.Appendf(t.added, "%s %s\n", entry.object, firstLine)
}

// writeTrees writes the directories a level at a time, from the deepest up, and returns the top one.
func (sh shell) writeTrees(ctx context.Context, t *partialTree) (string, error) {
	for {
		dirs, input := t.takeDeepest()
		written, err := sh.run(ctx, input, "git", "mktree", "-z", "--batch")
		if err != nil {
			return "", err
		}
		trees := linesOf(written)
		if len(trees) != len(dirs) || !git.IsObjectID(trees[0]) {
			return "", errNoShortcut
		}
		if dirs[0] == "." {
			t.added = fmt.Appendf(t.added, "%s \n", trees[0])
			return trees[0], nil
		}
		for i, dir := range dirs {
			t.add(dir, treeEntry{mode: treeMode, object: trees[i]})
		}
	}
}

// takeDeepest removes the deepest directories that have entries, or else the top one. It returns them with their input
// for git mktree.
func (t *partialTree) takeDeepest() (dirs []string, input []byte) {
	depth := 0
	dirs = []string{"."}
	for _, dir := range slices.Sorted(maps.Keys(t.dirs)) {
		if dir == "." || len(t.dirs[dir]) == 0 {
			continue
		}
		switch own := strings.Count(dir, "/") + 1; {
		case own > depth:
			depth = own
			dirs = []string{dir}
		case own == depth:
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		for name, entry := range t.dirs[dir] {
			input = fmt.Appendf(input, "%s %s %s\t%s\x00", entry.mode, entry.kind(), entry.object, name)
		}
		input = append(input, 0)
		delete(t.dirs, dir)
	}
	return dirs, input
}
