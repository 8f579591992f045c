package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// signAndPush pushes the task's head, after replacing the commits that GitHub must sign. It returns the task with the
// head that it tried to push. The signed copies are stored before the push, so a repeat pushes the same ones.
func signAndPush(ctx context.Context, lease *store.Lease, b *branch.Branch, t task.Task) (task.Task, error) {
	commits, err := b.CommitsToSign(ctx, t)
	if err != nil {
		return t, err
	}
	if len(commits) == 0 {
		return t, b.Push(ctx, t)
	}
	if !t.MayReplaceCommits() {
		return t, task.ErrStale // The end of the agent's attempt asks for another push.
	}
	signed, pack, err := b.Sign(ctx, t, commits)
	if err != nil {
		return t, fmt.Errorf("having GitHub sign the commits: %w", err)
	}
	message := fmt.Sprintf("Signatures are required, so GitHub signed %s as %s, which has the same files.",
		task.Short(t.HeadSHA), task.Short(signed.Copies[t.HeadSHA]))
	next, err := lease.ReplaceCommits(ctx, signed, pack,
		event.New(event.SessionInfo{InfoType: "signed", Message: message}))
	if errors.Is(err, task.ErrStale) {
		return t, task.ErrParentChanged // The task has changed, so the push starts again.
	}
	if err != nil {
		return t, err
	}
	return next, b.Push(ctx, next)
}
