package session

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/task"
)

// changedSetup returns the setup steps of the task's commit, or nil unless the task has added or changed their file.
func changedSetup(ctx context.Context, work *branch.Branch, t task.Task) (*repoconfig.Setup, error) {
	head := work.Mirror.Tree(ctx, t.HeadSHA)
	plan, _ := repoconfig.LoadSetup(head)
	if plan == nil {
		return nil, head.Err()
	}
	base := work.Mirror.Tree(ctx, t.DiffBase())
	before, _ := fs.ReadFile(base, plan.File) // The file may be new. Err reports a failure of git.
	after, _ := fs.ReadFile(head, plan.File)
	if err := errors.Join(head.Err(), base.Err()); err != nil || bytes.Equal(before, after) {
		return nil, err
	}
	return plan, nil
}
