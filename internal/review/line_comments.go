package review

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
)

// MaxDraftComments limits one person's unsent comments on a task.
const MaxDraftComments = 100

// separator goes between the parts of a message.
const separator = "\n\n---\n\n"

var errOver = refuse.Conflict("This task is merged or closed, so it cannot take comments. " +
	"For more work, submit a new task.")

// DiffVersion identifies the diff that a person saw when they commented, since line numbers differ between diffs.
type DiffVersion struct {
	Range Range
	// Version is the diff's patch.Version, and Commit the task's head. Either may be empty, and is then not checked.
	Version, Commit string
}

// DraftComment keeps a comment on some lines until the person sends it. Nobody else sees it.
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
	if err := checkComment(comment.Body); err != nil {
		return comment, err
	}
	changes, err := s.Changes(ctx, by, t, seen.Range)
	if err != nil {
		return comment, err
	}
	if seen.Version != "" && seen.Version != patch.Version(changes.Patch) ||
		seen.Commit != "" && seen.Commit != t.HeadSHA {
		return comment, refuse.Conflict("This task's files have changed since you loaded them. " +
			"Load them again, then repeat the comment.")
	}
	comment.Lines, err = s.quoted(ctx, t, changes, comment.Lines)
	if err != nil {
		return comment, err
	}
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

// PlacedDraft is an unsent comment with the place that it has in one diff.
type PlacedDraft struct {
	store.LineComment
	Now thread.Lines
	// Outdated means that its lines have changed.
	Outdated bool
}

// Drafts returns a person's unsent comments, each followed to where the changes have its lines.
func (s *Service) Drafts(ctx context.Context, by store.User, t task.Task, shown Changes) ([]PlacedDraft, error) {
	drafts, err := s.Store.DraftComments(ctx, t.ID, by.ID)
	lines := newFollower(ctx, s.Branches, t, shown)
	placed := make([]PlacedDraft, len(drafts))
	for i, draft := range drafts {
		now, state := lines.place(ctx, draft.Lines)
		placed[i] = PlacedDraft{LineComment: draft, Now: now, Outdated: state != LinesUnchanged}
	}
	return placed, err
}

// DeleteDraftComment discards one of the person's own unsent comments.
func (s *Service) DeleteDraftComment(ctx context.Context, by store.User, id, commentID string) error {
	return s.Store.DeleteDraftComment(ctx, id, by.ID, commentID)
}

// Note is what a person sends together with their draft comments. All of it is optional.
type Note struct {
	Text    string
	Uploads []attachment.Upload
	// Commit is the one that they reviewed. The default is the task's newest.
	Commit string
}

// Sender sends a person's draft comments after a note. SendComments and RequestChanges are both one.
type Sender func(ctx context.Context, by store.User, id string, note Note) (task.Task, error)

// SendComments gives the agent all of a person's draft comments as one message, after an optional note. If the message
// is refused, the drafts are kept.
func (s *Service) SendComments(ctx context.Context, by store.User, id string, note Note) (task.Task, error) {
	t, review, err := s.startReview(ctx, by, id, note)
	if err != nil {
		return t, err
	}
	compose := func(drafts []store.LineComment, threads *thread.List) (task.Fact, error) {
		return review.compose(drafts, threads)
	}
	return s.sendDrafts(ctx, by, id, review.files, compose)
}

// unsentReview is a person's note with its files. compose starts a thread for each of their drafts, and joins those and
// the note into a message.
type unsentReview struct {
	note    string
	files   []attachment.File
	compose func([]store.LineComment, *thread.List) (task.CommentsSent, error)
}

// startReview returns a task that can take a message, and the review to send it.
func (s *Service) startReview(
	ctx context.Context, by store.User, id string, note Note,
) (_ task.Task, review unsentReview, _ error) {
	t, mask, err := s.Tasks.Resumable(ctx, id)
	if err != nil {
		return t, review, err
	}
	if err := delegate.CheckInbox(t, ""); err != nil {
		return t, review, err
	}
	if note.Commit != "" && !git.IsObjectID(note.Commit) {
		return t, review, refuse.Input("commit", "Give the full name of the commit that you reviewed.")
	}
	rights, err := s.RightsOf(ctx, by, t)
	if err != nil {
		return t, review, err
	}
	content, err := delegate.ContentFor(t, "prompt", note.Text, note.Uploads, mask)
	if err != nil {
		return t, review, err
	}
	repo, err := s.Repositories.Repository(ctx, t.Repo)
	review.files = content.Files
	review.note = content.Text
	review.compose = func(drafts []store.LineComment, threads *thread.List) (none task.CommentsSent, _ error) {
		text := reviewText(content.Text, startThreads(threads, t, by, drafts, mask), mask)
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
			Commit:  cmp.Or(note.Commit, t.HeadSHA),
			Own:     rights.IsRequester && !repo.SoloReview,
		}, nil
	}
	return t, review, err
}

// sendDrafts applies the fact that compose makes of the person's drafts, and deletes them.
func (s *Service) sendDrafts(
	ctx context.Context, by store.User, id string, files []attachment.File, compose store.Composer,
) (task.Task, error) {
	t, err := s.Store.SendDraftComments(ctx, id, by.ID, compose, files...)
	if errors.Is(err, task.ErrStale) {
		err = errOver
	}
	return t, err
}

// startThreads adds a thread for each of a person's drafts, and returns the new ones.
func startThreads(
	threads *thread.List, t task.Task, by store.User, drafts []store.LineComment, mask func(string) string,
) (started thread.List) {
	for _, draft := range drafts {
		draft.Quote = mask(draft.Quote)
		th := threads.Start(draft.Lines)
		th.Commit = t.PushedSHA
		body := delegate.Typed(draft.Body, mask)
		th.Add(thread.Comment{Source: thread.Reviewer, Author: by.Name, Body: body, ToAgent: true})
		started = append(started, th)
	}
	return started
}

// reviewText joins a masked note and new threads into one message.
func reviewText(note string, threads thread.List, mask func(string) string) string {
	if len(threads) == 0 {
		return note
	}
	parts := []string{cmp.Or(note, "Address each of these comments on your changes.")}
	for _, th := range threads {
		parts = append(parts, mask(th.Heading())+th.Comments[0].Body)
	}
	return strings.Join(append(parts, thread.ReplyRequest), separator)
}
