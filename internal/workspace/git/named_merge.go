package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// MergeResult is what git merge would leave behind.
type MergeResult struct {
	Tree string
	// Unmerged has the index's entries for the conflicts, as git ls-files --unmerged lists them.
	Unmerged []string
}

// Conflicts lists the paths that conflict.
func (r MergeResult) Conflicts() (paths []string) {
	for _, entry := range r.Unmerged {
		_, path, _ := strings.Cut(entry, "\t")
		paths = append(paths, path)
	}
	return slices.Compact(paths)
}

// MergeBranch is Merge for a work tree. Its markers call the sides HEAD and origin/BRANCH, as git merge does.
func (m *Mirror) MergeBranch(ctx context.Context, base, ours, theirs, branch string) (MergeResult, error) {
	ours, theirs, err := m.sidesOn(ctx, base, ours, theirs)
	if err != nil {
		return MergeResult{}, err
	}
	// Git labels each side as it was named. Tasks share the mirror, so the names go in a repository of their own.
	dir, err := os.MkdirTemp("", "handoff-merge-")
	if err != nil {
		return MergeResult{}, err
	}
	defer os.RemoveAll(dir)
	err = errors.Join(os.Mkdir(filepath.Join(dir, "refs"), 0o700),
		os.WriteFile(filepath.Join(dir, "HEAD"), []byte(ours+"\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "packed-refs"), []byte(theirs+" refs/remotes/origin/"+branch+"\n"), 0o600))
	if err != nil {
		return MergeResult{}, err
	}
	named := command{dir: dir, env: []string{"GIT_OBJECT_DIRECTORY=" + m.ObjectsDir()}}
	return mergeTree(ctx, named, "HEAD", "origin/"+branch)
}
