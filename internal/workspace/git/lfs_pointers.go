package git

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/workspace/lfs"
)

// Pointers gives a path for each of some Git LFS pointers.
type Pointers map[lfs.Pointer]string

// List returns the pointers without their paths.
func (p Pointers) List() []lfs.Pointer { return slices.Collect(maps.Keys(p)) }

// PointersBeyond finds the pointers that some commits or trees hold, and that the known ones do not.
func (l LFS) PointersBeyond(ctx context.Context, tips, known []string) (Pointers, error) {
	revisions := strings.Join(slices.Concat(tips, []string{""}), "\n")
	for _, id := range known {
		revisions += "^" + id + "\n"
	}
	listing, err := command{dir: l.mirror.dir, stdin: []byte(revisions)}.run(ctx, "rev-list", "--objects", "--stdin",
		"--filter=object:type=blob", fmt.Sprintf("--filter=blob:limit=%d", lfs.MaxPointerSize))
	if err != nil {
		return nil, err
	}
	found := Pointers{}
	for line := range strings.SplitSeq(listing, "\n") {
		id, path, _ := strings.Cut(line, " ")
		if path == "" {
			continue // It is a commit or a root tree.
		}
		blob, err := l.mirror.read(ctx, id)
		if err != nil {
			return nil, err
		}
		if p, ok := lfs.Parse(blob.content); ok && p.Size > 0 {
			found[p] = path
		}
	}
	return found, nil
}

// OnPaths returns those of the paths that a commit's .gitattributes files give to Git LFS.
func (l LFS) OnPaths(ctx context.Context, commit string, paths []string) ([]string, error) {
	filters, err := l.mirror.Attribute(ctx, commit, "filter", paths)
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return filters[path] != "lfs" }), err
}
