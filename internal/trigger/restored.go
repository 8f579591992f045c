package trigger

import (
	"context"
	"slices"
)

const lostTaskReply = "Handoff was restored from a backup, which lacks the task that took this request. " +
	"That task's branch and pull request stay, and no second task was started. " +
	"To go on with its work, mention Handoff on its pull request. To start afresh, ask again."

// wasTakenByLostTask reports whether a request that would start a task has had one, which a restore has lost. Handoff's
// own comment from between the backup and the restore is the trace of such a task.
func (s *issueSync) wasTakenByLostTask(ctx context.Context, request timelineItem) (bool, error) {
	gap, err := s.reconciler.Store.LastGap(ctx)
	if err != nil || !request.at.Before(gap.To) {
		return false, err
	}
	return slices.ContainsFunc(s.timeline, func(item timelineItem) bool {
		return item.kind == commented && s.isOurLogin(item.by.Login) && gap.Has(item.at)
	}), nil
}
