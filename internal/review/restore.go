package review

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/rewind"
)

// restoreTries is more than one because a push or a check can update even an idle task, which makes a try fail.
const restoreTries = 8

var errOvertaken = refuse.Conflict("This task changed while its files were being restored. Look at it, then try again.")

const followedNotice = "A person pushed to your branch. Their changes are in your files; keep them."

// reversal describes one way of taking work back: a rewind, the undo of a rewind, or the revert of an attempt.
type reversal struct {
	// title and detail make the commit's message, and notice is for the agent.
	title, detail, notice string
	// work selects the changes to take back. It is nil if the files stay as they are.
	work func(*branch.History) (branch.Work, error)
	// record makes the event for the log. It is nil if the conversation stays as it is.
	record func(event.Rewound) event.Payload
	// fact makes the fact to apply to the task.
	fact func(task.Restoration, task.Rewind) task.Fact
}

// restore carries out the reversal that choose returns. It computes the result without holding a lock, stores it only
// if the task has not changed meanwhile, and otherwise tries again.
func (s *Service) restore(ctx context.Context, by store.User, id string, req RewindRequest,
	choose func(task.Task, *event.Timeline) (reversal, error)) (result RewindResult, err error) {
	var first string
	for range restoreTries {
		t, err := s.withFinalFiles(ctx, id, whyNoRewind)
		if err != nil {
			return result, err
		}
		log, err := s.Store.MainEvents(ctx, id, event.TimelineTypes...)
		if err != nil {
			return result, err
		}
		timeline := event.TimelineOf(log)
		// If someone rewound the task or the agent took a turn meanwhile, the request no longer means the same, so it
		// is not tried again. For example, a second undo would take back a different rewind.
		state := fmt.Sprint(t.Restorations, timeline.LastTurn)
		first = cmp.Or(first, state)
		if state != first {
			break
		}
		r, err := choose(t, timeline)
		if err != nil {
			return result, err
		}
		result, err = s.reverse(ctx, by, t, r, req, state)
		if !errors.Is(err, errOvertaken) {
			return result, err
		}
	}
	return RewindResult{}, errOvertaken
}

// withFinalFiles reads a task once no stopped worker is saving its files. A request that whyNot refuses does not wait.
func (s *Service) withFinalFiles(ctx context.Context, id string, whyNot func(task.Task) error) (task.Task, error) {
	t, _, err := s.Tasks.Resumable(ctx, id)
	if err != nil {
		return t, err
	}
	if err := whyNot(t); err != nil {
		return t, err
	}
	if err := s.Store.AwaitStoppedWorker(ctx, id); err != nil {
		return t, err
	}
	t, err = s.Store.Task(ctx, id)
	if err != nil {
		return t, err
	}
	return t, whyNot(t)
}

func whyNoRewind(t task.Task) error {
	switch {
	case t.CanRewind():
		return nil
	case t.Phase == task.Merged:
		return refuse.Conflict("This task is merged, so it cannot be rewound. Revert its pull request instead.")
	case t.Phase.Running(), t.Phase == task.Closed:
		return refuse.InPhase(t.Phase, "be rewound")
	}
	return refuse.Input("", "The task has no turns to take back.")
}

// reverse is one try of restore. It returns errOvertaken if the task has changed since it was read.
func (s *Service) reverse(
	ctx context.Context, by store.User, t task.Task, r reversal, req RewindRequest, state string,
) (result RewindResult, err error) {
	var files restoredFiles
	if r.work != nil {
		files, result, err = s.planFiles(ctx, t, r)
		if err != nil {
			return result, err
		}
	}
	// Head is a digest of the conversation's state followed by one of the files. A rewind of the conversation alone
	// compares only the first, so it also accepts the Head of a preview that included the files.
	result.Head = digest(state) + digest(files.Before)
	matchesPreview := req.Head == result.Head || r.work == nil && strings.HasPrefix(req.Head, digest(state))
	if req.Head != "" && !matchesPreview {
		return RewindResult{}, refuse.Conflict("This task or its branch has changed since the preview. " +
			"Preview it again.")
	}
	if req.DryRun {
		return result, nil
	}
	saved := branch.Saved{Head: t.HeadSHA, Uncommitted: t.Uncommitted}
	if r.work != nil {
		person, err := s.Access.PersonOf(ctx, by)
		if err != nil {
			return result, err
		}
		saved, err = files.history.Save(ctx, files.Restoration, r.title+"\n\n"+r.detail, person)
		if err != nil {
			return result, err
		}
	}
	if !slices.Contains([]string{t.HeadSHA, t.PushedSHA, files.Followed}, saved.Head) {
		result.Commit = saved.Head
	}
	done := task.Restoration{
		UpdatedAt: t.UpdatedAt, Restorations: t.Restorations, Title: r.title, By: by.Name,
		Followed: files.Followed, Fork: files.Fork, Head: saved.Head, Notice: noticeOf(r, files.Restoration),
		Uncommitted: saved.Uncommitted, Merged: saved.Merged, Rules: files.rules,
	}
	_, err = s.Store.Revise(ctx, t.ID, store.Revision{
		Events: eventsOf(t, r, by, result, saved), Checkpoints: saved.Checkpoints, Diff: saved.Diff,
		Fact: r.fact(done, task.Rewind{Before: files.Before, After: files.After, Commits: files.commits}),
	})
	return result, overtakenIfStale(err)
}

// overtakenIfStale marks a write that is worth another try. task.ErrStale cannot, since every conflict matches it.
func overtakenIfStale(err error) error {
	if errors.Is(err, task.ErrStale) {
		return errOvertaken
	}
	return err
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// restoredFiles is the plan for the files, with the history that it came from and the commits that it takes back.
type restoredFiles struct {
	branch.Restoration
	history *branch.History
	commits []string
	rules   *task.Rules
}

// unreachable turns a known failure to read the branch into a refusal. It returns other errors, and nil, unchanged.
func unreachable(err error) error {
	return refuse.IfKnown("nothing was changed, because the branch could not be read", err)
}

// planFiles works out what a reversal does to the files, and stores nothing.
func (s *Service) planFiles(
	ctx context.Context, t task.Task, r reversal,
) (files restoredFiles, result RewindResult, err error) {
	b, err := s.Branches.Open(ctx, t)
	if err != nil {
		return files, result, unreachable(err)
	}
	files.rules = &b.Repo.Rules
	files.history, err = b.History(ctx, t)
	if err != nil {
		return files, result, err
	}
	work, err := r.work(files.history)
	if err != nil {
		return files, result, err
	}
	files.Restoration, err = files.history.Plan(ctx, work)
	if err != nil {
		return files, result, unreachable(err)
	}
	result.Restored = files.Restored
	result.Skipped = files.Skipped
	// If no file is restored, no commit counts as taken back, and the agent's description of its work stays.
	if len(files.Restored) > 0 {
		files.commits = work.Commits
	}
	result.CanRevert = slices.ContainsFunc(files.Skipped, func(skip rewind.Skip) bool {
		return skip.Reason == rewind.TooLarge || skip.Reason == rewind.TooManyFiles
	})
	for _, turn := range work.Turns {
		if reason, _ := turn.Limit(); result.CanRevert && reason != "" && turn.Number > 0 {
			result.RevertCommit = files.history.AttemptOf(turn.Number)
		}
	}
	result.Patch, result.Truncated, err = b.Mirror.Diff(ctx, files.Before, files.After, branch.MaxDiffBytes)
	return files, result, err
}

// noticeOf returns the message that tells the agent how its files differ from what its conversation says.
func noticeOf(r reversal, files branch.Restoration) string {
	notice := r.notice
	if files.Followed != "" {
		notice += " " + followedNotice
	}
	var paths []string
	for _, skip := range files.Skipped {
		paths = append(paths, skip.Path)
	}
	if len(paths) > 0 {
		list := untrusted.Line(strings.Join(paths, ", "), 2000)
		notice += " These files were left as they were when a person chose “" + r.title + "”: " + list
	}
	return strings.TrimSpace(notice)
}

// eventsOf returns the events that record a reversal in the task's log.
func eventsOf(t task.Task, r reversal, by store.User, result RewindResult, saved branch.Saved) (events []event.Event) {
	info := func(format string, args ...any) {
		events = append(events, event.New(event.SessionInfo{InfoType: "rewind", Message: fmt.Sprintf(format, args...)}))
	}
	if r.record == nil {
		info("%s, by %s. Files restored: %d. Skipped: %d.", r.title, by.Name, len(result.Restored), len(result.Skipped))
	} else {
		did := event.Rewound{Files: r.work != nil, Restored: result.Restored, By: by.Name, Commit: result.Commit}
		for _, skip := range result.Skipped {
			did.Skipped = append(did.Skipped, event.SkippedFile(skip))
		}
		events = append(events, event.New(r.record(did)))
	}
	for _, message := range t.Inbox {
		if message.Author != "" {
			info("This message from %s was withdrawn before the agent read it: %s", message.Author, message.Text)
		}
	}
	return append(events, filesChanged(saved)...)
}

// filesChanged returns the event that tells open pages of new files, if there are any.
func filesChanged(saved branch.Saved) []event.Event {
	if len(saved.Checkpoints) == 0 {
		return nil
	}
	return []event.Event{event.New(event.FilesChanged{Tree: saved.Checkpoints[len(saved.Checkpoints)-1].Tree})}
}
