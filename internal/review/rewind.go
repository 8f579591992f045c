package review

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// RewindRequest says how far to go back. An undo reads only DryRun and Head.
type RewindRequest struct {
	BeforeTurn               int
	ConversationOnly, DryRun bool
	// Head, if set, is the Head of a preview's result. If the task or its branch has changed since the preview, the
	// request fails with task.ErrStale.
	Head string
}

// RewindResult is what a rewind, an undo or a revert did, or would do.
type RewindResult struct {
	Restored []string
	Skipped  []rewind.Skip
	// Patch is a unified diff from the files as they are to the result. Truncated means that it lacks its last files.
	Patch     []byte
	Truncated bool
	// Head is a digest of the conversation and the files that this result was computed from.
	Head string
	// Commit is the new commit on the branch, if there is one.
	Commit string
	// CanRevert means that some files were skipped for their size or number. RevertAttempt has no such limits, and
	// RevertCommit is the commit to give it for the newest turn that hit one.
	CanRevert    bool
	RevertCommit string
}

// Rewind takes a task back to just before one of its turns, with a new commit on its branch.
func (s *Service) Rewind(ctx context.Context, by store.User, id string, req RewindRequest) (RewindResult, error) {
	return s.restore(ctx, by, id, req, func(t task.Task, timeline *event.Timeline) (reversal, error) {
		turn := req.BeforeTurn
		switch {
		case timeline.IsRewound(turn):
			return reversal{}, refuse.Input("before_turn",
				"Turn %d is already rewound. Undo that rewind, or choose an earlier turn.", turn)
		case !timeline.HasTurn(turn):
			return reversal{}, refuse.Input("before_turn",
				"There is no turn %d. Turns count from 1, and the task has had %d.", turn, timeline.LastTurn)
		}
		r := reversal{
			title:  fmt.Sprintf("Rewind to before turn %d", turn),
			detail: fmt.Sprintf("This takes back what the agent changed from turn %d on.", turn),
			record: func(did event.Rewound) event.Payload {
				did.BeforeTurn = turn
				return did
			},
			fact: rewound(turn),
		}
		if req.ConversationOnly {
			r.notice = "A person took your later turns out of this conversation. " +
				"The files were not changed, so they may hold work that you do not remember."
			return r, nil
		}
		expired := slices.ContainsFunc(timeline.Events, func(e event.Event) bool {
			start, _ := event.As[event.TurnStart](e)
			return e.Seq <= t.Collected.Seq && start.TurnID == strconv.Itoa(turn)
		})
		if expired {
			return r, refuse.Input("before_turn",
				"The checkpoints of turn %d have expired, so only the conversation can be rewound.", turn)
		}
		r.work = func(h *branch.History) (branch.Work, error) { return h.Since(ctx, turn) }
		return r, nil
	})
}

// UndoRewind undoes the newest rewind, or the newest revert of an attempt.
func (s *Service) UndoRewind(ctx context.Context, by store.User, id string, req RewindRequest) (RewindResult, error) {
	return s.restore(ctx, by, id, req, func(t task.Task, _ *event.Timeline) (reversal, error) {
		if !t.CanUndoRewind() {
			return reversal{}, refuse.Conflict("This task has no rewind to undo, or the agent has gone on since. " +
				"Rewind to an earlier turn instead.")
		}
		last := t.LastRewind()
		r := reversal{
			title: "Undo the revert of an attempt", detail: "This brings back the agent's changes.",
			fact: func(done task.Restoration, _ task.Rewind) task.Fact { return task.RewindUndone{Restoration: done} },
		}
		if last.Turn > 0 {
			r.title = fmt.Sprintf("Undo the rewind to before turn %d", last.Turn)
			r.record = func(did event.Rewound) event.Payload {
				did.BeforeTurn = last.Turn
				return event.RewindUndone(did)
			}
		}
		if last.Before != "" {
			r.work = func(h *branch.History) (branch.Work, error) { return h.Between(ctx, last.Before, last.After) }
		}
		return r, nil
	})
}

// RevertAttempt takes back the files of the attempt that ended with a commit, whatever their size or number.
// No commit means the newest attempt. The conversation stays.
func (s *Service) RevertAttempt(ctx context.Context, by store.User, id, commit string) (RewindResult, error) {
	return s.restore(ctx, by, id, RewindRequest{}, func(task.Task, *event.Timeline) (reversal, error) {
		r := reversal{
			title:  "Revert the agent's last attempt",
			detail: "This takes back what the agent changed in that attempt.",
			fact:   rewound(0),
		}
		if commit != "" {
			r.title = "Revert the attempt that ended in " + task.Short(commit)
		}
		r.notice = "A person had Handoff do this to your files: " + r.title + "."
		r.work = func(h *branch.History) (branch.Work, error) {
			work, err := h.Attempt(ctx, commit)
			if err == nil && len(work.Turns) == 0 {
				err = refuse.Input("commit",
					"No attempt with stored changes matches that. Give the full name of one of the agent's commits.")
			}
			return work, err
		}
		return r, nil
	})
}

func rewound(turn int) func(task.Restoration, task.Rewind) task.Fact {
	return func(done task.Restoration, taken task.Rewind) task.Fact {
		taken.Turn = turn
		return task.Rewound{Restoration: done, Rewind: taken}
	}
}
