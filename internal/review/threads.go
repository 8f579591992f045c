package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxThreadComments = 200
	// maxEarlierBytes bounds how much of a thread goes to the agent with a reply.
	maxEarlierBytes = 24 << 10
)

func checkComment(body string) error {
	if body == "" || utf8.RuneCountInString(body) > thread.MaxCommentLength {
		return refuse.Input("body", "A comment needs some text, of up to %d characters.", thread.MaxCommentLength)
	}
	return nil
}

// Reply adds a person's comment to a thread. With toAgent, the agent gets it as a message, and the thread is reopened.
func (s *Service) Reply(ctx context.Context, by store.User, id string, number int, body string, toAgent bool) error {
	t, mask, err := s.Tasks.Resumable(ctx, id)
	if err != nil {
		return err
	}
	comment := thread.Comment{Source: thread.Reviewer, Author: by.Name, ToAgent: toAgent}
	comment.Body = delegate.Typed(body, mask)
	if err := checkComment(comment.Body); err != nil {
		return err
	}
	person, err := s.Access.PersonOf(ctx, by)
	if err != nil {
		return err
	}
	return s.editThread(ctx, t, number, func(th *thread.Thread) (outcome store.ThreadOutcome, _ error) {
		if len(th.Comments) >= maxThreadComments {
			return outcome, refuse.Input("body", "This thread has %d comments, which is the limit. Start a new one.",
				maxThreadComments)
		}
		message := task.Message{Text: mask(replyText(th, comment.Body)), Author: by.Name}
		if !th.Add(comment) {
			return outcome, nil
		}
		outcome.Action = actionOn(th, "review.thread_replied", untrusted.Line(comment.Body, 200))
		if !toAgent {
			return outcome, nil
		}
		th.Resolve(false, by.Name)
		outcome.Fact = task.MessageReceived{Message: message, By: person}
		return outcome, delegate.CheckInbox(t, "")
	})
}

// replyText gives the agent a reply together with its thread, since a compaction or a rewind may have taken that away.
func replyText(th *thread.Thread, body string) string {
	var earlier strings.Builder
	for _, c := range th.Comments {
		earlier.WriteString(c.AsEarlier())
	}
	return th.Heading() + untrusted.Clip(earlier.String(), maxEarlierBytes) + body + separator + thread.ReplyRequest
}

// Resolve resolves a thread, or reopens it.
func (s *Service) Resolve(ctx context.Context, by store.User, id string, number int, resolved bool) error {
	t, err := s.Store.Task(ctx, id)
	if err != nil {
		return err
	}
	return s.editThread(ctx, t, number, func(th *thread.Thread) (outcome store.ThreadOutcome, _ error) {
		switch changed := th.Resolve(resolved, by.Name); {
		case changed && resolved:
			outcome.Action = actionOn(th, "review.thread_resolved", "")
		case changed:
			outcome.Action = actionOn(th, "review.thread_reopened", "")
		}
		return outcome, nil
	})
}

func (s *Service) editThread(
	ctx context.Context, t task.Task, number int, edit func(*thread.Thread) (store.ThreadOutcome, error),
) error {
	if t.Phase.Over() {
		return errOver
	}
	err := s.Store.EditThreads(ctx, t.ID, func(threads *thread.List) (store.ThreadOutcome, error) {
		th := threads.Find(number)
		if th == nil {
			return store.ThreadOutcome{}, store.ErrNotFound
		}
		return edit(th)
	})
	if errors.Is(err, task.ErrStale) {
		return errOver
	}
	return err
}

func actionOn(th *thread.Thread, name, excerpt string) task.Action {
	detail := fmt.Sprintf("Thread %d, on %s, %s. %s", th.Number, untrusted.Line(th.Path, 200), th.Words(), excerpt)
	return task.Action{Name: name, Detail: detail}
}

// PlacedThread is a thread with the place that it has in one diff.
type PlacedThread struct {
	*thread.Thread
	// Now is where the lines are. Its Line is zero if they are gone, or could not be followed.
	Now   thread.Lines
	State LinesState
}

// LinesState says what has become of a thread's lines since its first comment.
type LinesState string

// The states. Removed lines have changed if they are back in the file.
const (
	LinesUnchanged LinesState = "unchanged"
	LinesChanged   LinesState = "changed"
	LinesUnknown   LinesState = "unknown"
)

// Threads returns a task's threads, each followed to where the changes have its lines.
func (s *Service) Threads(ctx context.Context, t task.Task, shown Changes) (placed []PlacedThread, _ error) {
	threads, err := s.Store.Threads(ctx, t.ID)
	if err != nil {
		return nil, err
	}
	lines := newFollower(ctx, s.Branches, t, shown)
	for _, th := range slices.DeleteFunc(threads, func(th *thread.Thread) bool { return len(th.Comments) == 0 }) {
		now, state := lines.place(ctx, th.Lines)
		placed = append(placed, PlacedThread{Thread: th, Now: now, State: state})
	}
	return placed, nil
}
