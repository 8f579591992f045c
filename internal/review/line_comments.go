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
	"github.com/handoff/handoff/internal/review/patch"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// Limits on one person's unsent comments on a task.
const (
	MaxDraftComments = 100
	MaxCommentLength = 8000
	maxQuoteBytes    = 300
)

// QuoteOf is what a comment keeps of its line.
func QuoteOf(row patch.Row) string {
	if len(row.Text) <= maxQuoteBytes {
		return row.Text
	}
	return strings.ToValidUTF8(row.Text[:maxQuoteBytes], "") + "…"
}

// Viewpoint says which diff a comment's line number is from. Its empty fields are not checked.
type Viewpoint struct {
	Since bool
	// Version is patch.Version's.
	Version, Commit string
}

// DraftComment keeps a comment on a line until the person sends it. Nobody else sees it.
func (s *Service) DraftComment(
	ctx context.Context, by store.User, id string, comment store.LineComment, seen Viewpoint,
) (store.LineComment, error) {
	t, err := s.Store.Task(ctx, id)
	if err != nil {
		return comment, err
	}
	if t.Phase.Over() {
		return comment, refuse.InPhase(t.Phase, "take comments")
	}
	comment.Body = strings.TrimSpace(strings.ReplaceAll(comment.Body, "\r\n", "\n"))
	if untrusted.ForModel(comment.Body) == "" || utf8.RuneCountInString(comment.Body) > MaxCommentLength {
		return comment, refuse.Input("body", "A comment needs some text, of up to %d characters.", MaxCommentLength)
	}
	changes, err := s.Changes(ctx, by, t, seen.Since)
	if err != nil {
		return comment, err
	}
	if seen.Version != "" && seen.Version != patch.Version(changes.Patch) ||
		seen.Commit != "" && seen.Commit != t.HeadSHA {
		return comment, refuse.Conflict("This task's files have changed since you loaded them. " +
			"Load them again, then repeat the comment.")
	}
	files, _ := patch.Parse(changes.Patch) // What cannot be read has no line to comment on.
	row, found := patch.Find(files, comment.Path, comment.Line, comment.Removed)
	if !found || comment.Removed && changes.Since {
		return comment, refuse.Input("line", "The diff has no such line %d in %q.", comment.Line,
			untrusted.Line(comment.Path, 200))
	}
	comment.Quote = QuoteOf(row)
	drafts, err := s.Store.DraftComments(ctx, id, by.ID)
	if err != nil {
		return comment, err
	}
	if len(drafts) >= MaxDraftComments &&
		!slices.ContainsFunc(drafts, func(d store.LineComment) bool { return d.ID() == comment.ID() }) {
		return comment, refuse.Input("", "You have %d unsent comments, which is the limit. Send them first.",
			MaxDraftComments)
	}
	return comment, s.Store.SaveDraftComment(ctx, id, by.ID, comment)
}

// DeleteDraftComment discards one of the person's own unsent comments.
func (s *Service) DeleteDraftComment(ctx context.Context, by store.User, id, commentID string) error {
	return s.Store.DeleteDraftComment(ctx, id, by.ID, commentID)
}

// SendComments gives the agent all of a person's drafts as one message, after an optional note. A refusal keeps them.
func (s *Service) SendComments(ctx context.Context, by store.User, id, note string) (task.Task, error) {
	t, mask, err := s.Tasks.Resumable(ctx, id)
	if err != nil {
		return t, err
	}
	if len(t.Inbox) >= delegate.MaxUnread {
		return t, refuse.Input("", "The agent has %d unread messages, which is the limit. Wait until it has read them.",
			delegate.MaxUnread)
	}
	standing, err := s.StandingOf(ctx, by, t)
	if err != nil {
		return t, err
	}
	t, err = s.Store.SendDraftComments(ctx, id, by.ID, func(drafts []store.LineComment) (task.Fact, error) {
		text := reviewText(note, drafts, mask)
		if text == "" {
			return nil, refuse.Input("prompt", "There is nothing to send. Comment on a line, or write a note.")
		}
		if length := utf8.RuneCountInString(text); length > delegate.MaxPromptLength {
			return nil, refuse.Input("prompt",
				"The review has %d characters, and the limit is %d. Shorten or delete some comments.", length,
				delegate.MaxPromptLength)
		}
		return task.CommentsSent{
			Message: task.Message{
				Text:   text,
				Author: by.Name,
			},
			Count: len(drafts),
			By:    standing.person,
			Own:   standing.IsRequester && !standing.Solo,
		}, nil
	})
	if errors.Is(err, task.ErrStale) {
		err = refuse.Conflict("This task is merged or closed, so it cannot take comments. " +
			"For more work, submit a new task.")
	}
	return t, err
}

// reviewText cleans each part by itself, so that none can hide another.
func reviewText(note string, comments []store.LineComment, mask func(string) string) string {
	var parts []string
	note = delegate.ForModel(note, mask)
	if note != "" {
		parts = append(parts, note)
	} else if len(comments) > 0 {
		parts = append(parts, "Address each of these comments on your changes.")
	}
	for _, c := range comments {
		where := "line"
		if c.Removed {
			where = "removed line"
		}
		path := strings.ReplaceAll(untrusted.Line(c.Path, 500), "`", "'")
		parts = append(parts, mask(
			fmt.Sprintf("`%s`, %s %d:\n\n%s\n\n", path, where, c.Line, untrusted.Fence(mask(c.Quote))),
		)+delegate.ForModel(
			c.Body,
			mask,
		))
	}
	return strings.Join(parts, "\n\n---\n\n")
}
