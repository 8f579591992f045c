package branch

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
	"github.com/handoff/handoff/internal/workspace/lfs"
)

// RestoreLargeFiles writes the Git LFS files that a task has made into a directory.
func (b *Branch) RestoreLargeFiles(ctx context.Context, taskID string, into lfs.Dir) error {
	files, err := b.store.LargeFiles(ctx, taskID)
	if err != nil {
		return err
	}
	for _, file := range files {
		content := b.store.OpenLargeFile(ctx, taskID, file)
		err := into.Put(lfs.Pointer(file), content)
		content.Close()
		if err != nil {
			return fmt.Errorf("restoring the task's Git LFS files: %w", err)
		}
	}
	return nil
}

// maxScannedLargeFile is how much of the start of a Git LFS file is scanned for credentials.
const maxScannedLargeFile = 4 << 20

// behindPointer returns the start of the task's Git LFS file that a hunk points to. Any other hunk stays as it is.
func (b *Branch) behindPointer(ctx context.Context, taskID string, hunk git.Hunk) (git.Hunk, error) {
	p, isPointer := lfs.Parse([]byte(hunk.After))
	if !isPointer {
		return hunk, nil
	}
	stored, err := b.store.LargeFiles(ctx, taskID)
	if err != nil || !slices.Contains(stored, store.LargeFile(p)) {
		return hunk, err
	}
	start, err := b.startOfLargeFile(ctx, taskID, p)
	hunk.After = string(start)
	return hunk, err
}

func (b *Branch) startOfLargeFile(ctx context.Context, taskID string, p lfs.Pointer) ([]byte, error) {
	file := b.store.OpenLargeFile(ctx, taskID, store.LargeFile(p))
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxScannedLargeFile))
}

var pointerLine = lazyregexp.New(`(?m)^(version https://git-lfs|oid sha256:[0-9a-f]{64})`)

// editedPointers lists the task's Git LFS files in a tree that have a line of a pointer in their content. Whoever wrote
// such a file took the pointer for the file.
func (b *Branch) editedPointers(ctx context.Context, t task.Task, tree string) (paths []string, _ error) {
	stored, err := b.store.LargeFiles(ctx, t.ID)
	if err != nil || len(stored) == 0 {
		return nil, err
	}
	pointers, err := b.Mirror.LFS().PointersBeyond(ctx, []string{tree}, []string{t.DiffBase() + "^{tree}"})
	if err != nil {
		return nil, err
	}
	for p, path := range pointers {
		if !slices.Contains(stored, store.LargeFile(p)) {
			continue
		}
		start, err := b.startOfLargeFile(ctx, t.ID, p)
		if err != nil {
			return nil, err
		}
		if pointerLine.Match(start) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths, nil
}

// uploadLargeFiles makes sure that the remote has the file of every pointer that a push would carry.
func (b *Branch) uploadLargeFiles(ctx context.Context, t task.Task, remote git.Remote) error {
	pointers, err := b.Mirror.LFS().
		PointersBeyond(ctx, []string{t.HeadSHA}, []string{t.Delivered(), t.BaseSHA, t.Target()})
	if err != nil || len(pointers) == 0 {
		return err
	}
	stored, err := b.store.LargeFiles(ctx, t.ID)
	if err != nil {
		return err
	}
	onLFSPaths, err := b.Mirror.LFS().OnPaths(ctx, t.HeadSHA, slices.Collect(maps.Values(pointers)))
	if err != nil {
		return err
	}
	isStored := func(p lfs.Pointer) bool { return slices.Contains(stored, store.LargeFile(p)) }
	// Elsewhere, a pointer is only text, such as a test's fixture.
	maps.DeleteFunc(pointers,
		func(p lfs.Pointer, path string) bool { return !isStored(p) && !slices.Contains(onLFSPaths, path) })
	if len(pointers) == 0 {
		return nil
	}
	if b.Mirror.LFS().HasOwnServer(ctx, t.HeadSHA) {
		return fault.Permanent("Tell the agent to leave the Git LFS files out, and add them yourself.",
			"the repository's .lfsconfig names a Git LFS server for which Handoff has no credentials")
	}
	return remote.UploadLFS(ctx, t.HeadRef, pointers.List(), func(p lfs.Pointer) (io.ReadCloser, error) {
		if !isStored(p) {
			return nil, fault.Permanent("Tell the agent to write the file itself, or to remove the pointer.",
				"the file %s is a Git LFS pointer to a file that neither the task nor the remote has",
				untrusted.Line(pointers[p], 200))
		}
		return b.store.OpenLargeFile(ctx, t.ID, store.LargeFile(p)), nil
	})
}
