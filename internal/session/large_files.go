package session

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/workspace"
	"github.com/handoff/handoff/internal/workspace/lfs"
)

// maxLargeFileBytes limits all versions of all Git LFS files of one task, which are kept in the database.
const maxLargeFileBytes = 1 << 30

var errTooManyLargeFiles = fmt.Errorf("the task's Git LFS files, with their earlier versions, would pass %d GiB",
	maxLargeFileBytes>>30)

// keepLargeFiles stores the new Git LFS files that a snapshot may point to. Call it before the snapshot is stored, so
// that no checkpoint ever has a pointer without its file.
func (s *session) keepLargeFiles(ctx context.Context, snapshot workspace.Snapshot) error {
	if snapshot.Pack == nil && snapshot.State == nil {
		return nil
	}
	made, err := s.workspace.Clone.MadeLargeFiles(ctx)
	if err != nil || len(made) == 0 {
		return err
	}
	stored, err := s.runner.Store.LargeFiles(ctx, s.task.ID)
	if err != nil {
		return err
	}
	made = slices.DeleteFunc(made, func(p lfs.Pointer) bool { return slices.Contains(stored, store.LargeFile(p)) })
	bytesLeft := int64(maxLargeFileBytes)
	for _, file := range stored {
		bytesLeft -= file.Size
	}
	for _, p := range made {
		bytesLeft -= p.Size
		if bytesLeft < 0 {
			return errTooManyLargeFiles
		}
	}
	for _, p := range made {
		if err := s.keepLargeFile(ctx, p, cmp.Or(snapshot.Before, snapshot.Tree)); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) keepLargeFile(ctx context.Context, p lfs.Pointer, before string) error {
	file, err := s.workspace.Clone.TakeLargeFile(ctx, p)
	if err != nil {
		return err
	}
	defer file.Close()
	// The snapshot shows only the pointer, so the search of it for secrets has not seen this content.
	if err := s.secretGuard().screen(ctx, io.NewSectionReader(file, 0, p.Size), before); err != nil {
		return err
	}
	return s.runner.Store.SaveLargeFile(ctx, s.task.ID, store.LargeFile(p), file)
}
