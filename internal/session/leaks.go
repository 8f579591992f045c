package session

import (
	"context"
	"errors"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// leakConcerns lists what looks like a credential in a commit of the tree with the message. One that stays is not
// flagged, because it holds the push.
func (s *session) leakConcerns(ctx context.Context, tree, message string) (concerns []task.Concern, _ error) {
	leaks, err := s.branch.LeaksInWork(ctx, s.task, tree, message)
	findings := branch.LeakFindings(leaks)
	for i, leak := range leaks {
		advice := "Remove it, have git ignore the file, or use an obvious placeholder."
		if leak.Path == "" {
			advice = "Leave it out of your final message."
		}
		concerns = append(concerns, task.Concern{
			Key:       task.ConcernKey(leak.Rule + " " + leak.Path), // The line may move.
			Problem:   leak.Reason(),
			Advice:    advice + " If it stays, the push waits for a person's approval.",
			Unflagged: true,
			Finding:   &findings[i],
		})
	}
	return concerns, err
}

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

// secretScan is the tool that reports the credentials in a task's commit.
func secretScan(b *branch.Branch, t task.Task) validatingTool {
	return func(ctx context.Context) (task.ToolReport, error) { return b.SecretReport(ctx, t) }
}
