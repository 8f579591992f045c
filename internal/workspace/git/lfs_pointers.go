package git

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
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
	scratch, err := os.MkdirTemp("", "handoff-index-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	c := command{dir: l.mirror.dir, env: []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}}
	if _, err := c.run(ctx, "read-tree", commit); err != nil {
		return nil, err
	}
	var listing bytes.Buffer
	c.stdin = []byte(strings.Join(paths, "\x00"))
	c.stdout = &listing
	_, err = c.run(ctx, "check-attr", "--cached", "--stdin", "-z", "filter")
	var matching []string
	for answer := range slices.Chunk(strings.Split(listing.String(), "\x00"), 3) { // The path, "filter" and its value.
		if len(answer) == 3 && answer[2] == "lfs" {
			matching = append(matching, answer[0])
		}
	}
	return matching, err
}
