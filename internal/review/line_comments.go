package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/refuse"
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

// QuoteOf returns the text of a line as it is stored with a comment, shortened if it is long.
func QuoteOf(row patch.Row) string {
	if len(row.Text) <= maxQuoteBytes {
		return row.Text
	}
	return strings.ToValidUTF8(row.Text[:maxQuoteBytes], "") + "…"
}

// DiffVersion identifies the diff that a person saw when they commented, since line numbers differ between diffs.
type DiffVersion struct {
	// Since means the diff from the version that they last viewed, as in Changes.
	Since bool
	// Version is the diff's patch.Version, and Commit the task's head. Either may be empty, and is then not checked.
	Version, Commit string
}

// DraftComment keeps a comment on a line until the person sends it. Nobody else sees it.
func (s *Service) DraftComment(
	ctx context.Context, by store.User, id string, comment store.LineComment, seen DiffVersion,
) (store.LineComment, error) {
	t, err := s.Store.Task(ctx, id)
	if err != nil {
		return comment, err
	}
	if t.Phase.Over() {
		return comment, refuse.InPhase(t.Phase, "take comments")
	}
	comment.Body = untrusted.Typed(comment.Body)
	if comment.Body == "" || utf8.RuneCountInString(comment.Body) > MaxCommentLength {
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
	files, _ := patch.Parse(changes.Patch) // A file that cannot be parsed has no line to comment on.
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

// Sender sends a person's draft comments after a note and its files. SendComments and RequestChanges are both one.
type Sender func(ctx context.Context, by store.User, id, note string, uploads ...attachment.Upload) (task.Task, error)

// SendComments gives the agent all of a person's draft comments as one message, after an optional note. If the message
// is refused, the drafts are kept.
func (s *Service) SendComments(
	ctx context.Context,
	by store.User,
	id, note string,
	uploads ...attachment.Upload,
) (task.Task, error) {
	t, review, err := s.startReview(ctx, by, id, note, uploads)
	if err != nil {
		return t, err
	}
	return s.sendDrafts(ctx, by, id, review.files, func(drafts []store.LineComment) (task.Fact, error) {
		return review.compose(drafts)
	})
}

// unsentReview is a person's note with its files, which compose joins with their drafts into a message.
type unsentReview struct {
	files   []attachment.File
	compose func([]store.LineComment) (task.CommentsSent, error)
}

// startReview returns a task that can take a message, and the review to send it.
func (s *Service) startReview(
	ctx context.Context, by store.User, id, note string, uploads []attachment.Upload,
) (_ task.Task, review unsentReview, _ error) {
	t, mask, err := s.Tasks.Resumable(ctx, id)
	if err != nil {
		return t, review, err
	}
	if len(t.Inbox) >= delegate.MaxUnread {
		return t, review, refuse.Input("",
			"The agent has %d unread messages, which is the limit. Wait until it has read them.", delegate.MaxUnread)
	}
	rights, err := s.RightsOf(ctx, by, t)
	if err != nil {
		return t, review, err
	}
	content, err := delegate.ContentFor(t, "prompt", note, uploads, mask)
	if err != nil {
		return t, review, err
	}
	repo, err := s.Repositories.Repository(ctx, t.Repo)
	review.files = content.Files
	review.compose = func(drafts []store.LineComment) (none task.CommentsSent, _ error) {
		text := reviewText(content.Text, drafts, mask)
		if text == "" && len(content.Files) > 0 {
			text = delegate.OnlyAttachments
		}
		if text == "" {
			return none, refuse.Input("prompt", "There is nothing to send. Comment on a line, or write a note.")
		}
		if length := utf8.RuneCountInString(text); length > delegate.MaxPromptLength {
			return none, refuse.Input("prompt",
				"The review has %d characters, and the limit is %d. Shorten or delete some comments.", length,
				delegate.MaxPromptLength)
		}
		return task.CommentsSent{
			Message: task.Message{Text: text, Author: by.Name, Attachments: content.Attachments()},
			Count:   len(drafts),
			By:      rights.person,
			Own:     rights.IsRequester && !repo.SoloReview,
		}, nil
	}
	return t, review, err
}

// sendDrafts applies the fact that compose makes of the person's drafts, and deletes them.
func (s *Service) sendDrafts(
	ctx context.Context, by store.User, id string, files []attachment.File,
	compose func([]store.LineComment) (task.Fact, error),
) (task.Task, error) {
	t, err := s.Store.SendDraftComments(ctx, id, by.ID, compose, files...)
	if errors.Is(err, task.ErrStale) {
		err = refuse.Conflict("This task is merged or closed, so it cannot take comments. " +
			"For more work, submit a new task.")
	}
	return t, err
}

// reviewText joins a masked note and comments into one message.
func reviewText(note string, comments []store.LineComment, mask func(string) string) string {
	var parts []string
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
		heading := fmt.Sprintf("`%s`, %s %d:\n\n%s\n\n", path, where, c.Line, untrusted.Fence(mask(c.Quote)))
		parts = append(parts, mask(heading)+delegate.Typed(c.Body, mask))
	}
	return strings.Join(parts, "\n\n---\n\n")
}
