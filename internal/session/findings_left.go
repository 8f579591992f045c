package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// leaveFindings sends a passing commit on to review when the agent cannot go on with its findings, and reports whether
// it did. It does not if the agent has changed a file.
func (s *session) leaveFindings(ctx context.Context, why string) (bool, error) {
	if err := s.reload(ctx); err != nil || !s.task.WorksOnFindings() {
		return false, err
	}
	if err := s.openBranch(ctx); err != nil {
		return false, err
	}
	files, errFiles := s.branch.Tree(ctx, s.task)
	committed, errCommitted := s.branch.Mirror.TreeOf(ctx, s.task.HeadSHA)
	if err := errors.Join(errFiles, errCommitted); err != nil {
		return false, fmt.Errorf("comparing the files with the commit: %w", err)
	}
	if files != committed {
		return false, nil
	}
	told := event.SessionInfo{
		InfoType: "check",
		Message:  untrusted.Sentence(why) + " The findings are left to the reviewer.",
	}
	err := s.save(ctx, store.Progress{Events: []event.Event{event.New(told)}, Fact: task.FindingsLeft{}})
	if errors.Is(err, task.ErrStale) { // A person's message has just come in.
		return false, nil
	}
	return err == nil, err
}

// endAtLimit ends a run that a budget or a limit cut short. That escalates, unless the run was only for findings. What
// the agent has changed for them so far is then committed and checked.
func (s *session) endAtLimit(ctx context.Context, limit string, ending task.Fact) error {
	left, err := s.leaveFindings(ctx, limit)
	if left || err != nil {
		return err
	}
	if s.task.WorksOnFindings() {
		return s.commit(ctx, agent.Outcome{Answer: s.task.Summary})
	}
	return s.save(ctx, store.Progress{Fact: ending})
}

// avoidsEscalation leaves the findings to the reviewer if a failure would otherwise escalate a passing task, and
// reports whether it did.
func (s *session) avoidsEscalation(ctx context.Context, ending task.Fact) bool {
	if s.reload(ctx) != nil {
		return false
	}
	next, _, err := s.task.Apply(ending, time.Now())
	if err != nil || next.Phase != task.NeedsHuman {
		return false
	}
	left, _ := s.leaveFindings(ctx, next.Reason) // If this fails too, the task escalates.
	return left
}
