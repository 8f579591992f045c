package session

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// withholdLeakedHead holds an unpushed commit that has a credential, if the publisher has not got to it yet. The next
// commit then replaces it. Otherwise a commit that removes the credential would carry it along as its parent.
func (s *session) withholdLeakedHead(ctx context.Context) error {
	if s.task.Tip() == s.task.Delivered() || s.task.Withheld() {
		return nil
	}
	leaks, err := s.branch.LeaksInPush(ctx, s.task)
	if err != nil || len(leaks) == 0 {
		return err
	}
	held := task.PushHeld{Hold: task.Hold{Commit: s.task.HeadSHA, Reasons: branch.HoldReasons(leaks)}}
	err = s.save(ctx, store.Progress{Fact: held})
	if errors.Is(err, task.ErrStale) { // The publisher has just held it.
		return s.reload(ctx)
	}
	return err
}
