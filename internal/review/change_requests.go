package review

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxReasonLength = 500
	// maxReviewBytes is below GitHub's limit on the body of a review, which is 65,536 characters.
	maxReviewBytes = 60000
	// deliveredMark ends a review on GitHub whose text the agent has already been given. GitHub does not show it.
	deliveredMark = "<!-- Sent to the agent from Handoff. -->"
)

// WasDelivered reports whether a review on GitHub was posted by RequestChanges, which gave the agent its text.
func WasDelivered(review github.Review) bool { return strings.HasSuffix(review.Body, deliveredMark) }

// RequestChanges sends the person's note and draft comments as SendComments does, and blocks the merge. If the task has
// a pull request, the note is also posted there as the person's review.
func (s *Service) RequestChanges(ctx context.Context, by store.User, id string, note Note) (task.Task, error) {
	t, review, err := s.startReview(ctx, by, id, note)
	if err != nil {
		return t, err
	}
	if !t.CanRequestChanges() {
		return t, refuse.Lacks(t.Phase, "pushed work under review", "Send the agent a message instead.")
	}
	drafts, err := s.Store.DraftComments(ctx, id, by.ID)
	if err != nil {
		return t, err
	}
	comments, err := review.compose(drafts, new(thread.List)) // Only a trial, before anything is posted.
	if err != nil {
		return t, err
	}
	if t.HasChangeRequestBy(comments.By) && slices.ContainsFunc(t.Inbox, comments.Message.Equal) {
		return t, nil // The form was sent twice.
	}
	// The comments reach GitHub as threads of their own.
	text := cmp.Or(review.note, comments.Message.Text)
	if review.note == "" && len(drafts) > 0 {
		text = "See my " + task.Count(len(drafts), "comment") + " on the changes."
	}
	request := task.ChangeRequest{By: comments.By, Commit: t.PushedSHA}.Saying(text)
	if t.OnGitHub {
		request.ReviewID, err = s.postChangeRequest(ctx, by, t, text)
		if err != nil {
			return t, err
		}
	}
	ctx = context.WithoutCancel(ctx)
	compose := func(drafts []store.LineComment, threads *thread.List) (task.Fact, error) {
		comments, err := review.compose(drafts, threads)
		return task.ChangesRequested{Comments: comments, Request: request}, err
	}
	return s.sendDrafts(ctx, by, id, review.files, compose)
}

// postChangeRequest returns the ID of the review. An objection holds even if someone has pushed since.
func (s *Service) postChangeRequest(ctx context.Context, by store.User, t task.Task, text string) (id int64, _ error) {
	pull, err := s.pullOf(ctx, t)
	if err != nil {
		return 0, err
	}
	pull.HeadSHA = t.PushedSHA
	err = s.asPerson(ctx, by, pull, func(r github.Reviewer) (err error) {
		id, err = r.RequestChanges(ctx, untrusted.Clip(text, maxReviewBytes)+"\n\n"+deliveredMark)
		return err
	})
	return id, err
}

// DismissChangeRequest overrules the request for changes of the person with that task.Person.CreatorID.
func (s *Service) DismissChangeRequest(
	ctx context.Context, by store.User, id string, author int64, reason string,
) (task.Task, error) {
	t, mask, err := s.Tasks.Resumable(ctx, id)
	if err != nil {
		return t, err
	}
	reason = delegate.Typed(reason, mask)
	if reason == "" || utf8.RuneCountInString(reason) > maxReasonLength {
		return t, refuse.Input("reason", "Say why you dismiss the request, in up to %d characters.", maxReasonLength)
	}
	requests := t.Review.ChangeRequests
	i := slices.IndexFunc(requests, func(r task.ChangeRequest) bool { return r.By.CreatorID() == author })
	if i < 0 {
		return t, refuse.Conflict("That person has no standing request for changes on this task.")
	}
	dismissed := task.ChangeRequestDismissed{Request: requests[i], Reason: reason}
	t, err = s.Tasks.Apply(ctx, id, "have that request dismissed", dismissed)
	if err != nil {
		return t, err
	}
	return t, s.dismissOnGitHub(ctx, by, t, requests[i].ReviewID, reason)
}

// dismissOnGitHub repeats on GitHub a withdrawal or a dismissal that is already in force in Handoff. It does nothing
// for someone who has no GitHub token, such as the built-in admin.
func (s *Service) dismissOnGitHub(ctx context.Context, by store.User, t task.Task, review int64, reason string) error {
	if review == 0 {
		return nil
	}
	pull, err := s.pullOf(ctx, t)
	if err == nil {
		err = s.asPerson(ctx, by, pull, func(r github.Reviewer) error { return r.Dismiss(ctx, review, reason) })
	}
	if err == nil || errors.Is(err, ErrSignIn) {
		return nil
	}
	return refuse.Input("", "The review no longer counts in Handoff, but it still stands on GitHub, "+
		"so dismiss it there. %v", err)
}
