package review

import (
	"context"
	"errors"
	"fmt"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// Standing is a task's review as it counts now. People's access changes without any change to the task, so it is worked
// out each time that it is needed.
type Standing struct {
	// Task lacks the approvals that have lapsed.
	task.Task
	// Lapsed are the approvals of people who no longer have write access.
	Lapsed []task.Approval
	// Unconfirmed means that GitHub could not say whether every approver still has write access. The approvals stay.
	Unconfirmed bool
	// NeedsApproval means that the second-reviewer rule does not allow the merge yet.
	NeedsApproval bool
	// Solo means that the rule is switched off.
	Solo bool
}

// StandingOf returns how a task's review stands. The approvals of a task that is over stay as they were.
func (s *Service) StandingOf(ctx context.Context, t task.Task) (Standing, error) {
	standing := Standing{Task: t}
	repo, err := s.Repositories.Repository(ctx, t.Repo)
	if err != nil {
		return standing, err
	}
	for _, approval := range t.Review.Approvals {
		if t.Phase.Over() {
			break
		}
		writer, err := s.Access.CanWrite(ctx, approval.By, repo)
		if errors.Is(err, access.ErrUnreachable) {
			standing.Unconfirmed = true
			continue
		}
		if err != nil {
			return standing, fmt.Errorf("looking up the access of %s: %w", approval.By.Name, err)
		}
		if !writer {
			standing.Review.Forget(approval.By)
			standing.Lapsed = append(standing.Lapsed, approval)
		}
	}
	standing.Solo = repo.SoloReview
	standing.NeedsApproval = !repo.SoloReview && len(standing.Approvals()) == 0
	return standing, nil
}

// Blocked reports whether the review does not allow a merge.
func (s Standing) Blocked() bool { return s.NeedsApproval || len(s.Review.ChangeRequests) > 0 }

// mergeable returns the task with only the approvals that stand, or a refusal if its review does not allow a merge.
func (s *Service) mergeable(ctx context.Context, t task.Task) (task.Task, error) {
	standing, err := s.StandingOf(ctx, t)
	if err != nil {
		return t, err
	}
	head := task.Short(t.HeadSHA)
	switch {
	case standing.Unconfirmed:
		return t, access.ErrUnreachable
	case !standing.Blocked():
		return standing.Task, s.withdrawLapsed(ctx, standing)
	case len(t.Review.ChangeRequests) > 0:
		return t, refuse.Input("", "%s has requested changes. They must approve, or an admin must dismiss the "+
			"request, before this is merged.", t.Review.ChangeRequests[0].By.Name)
	case t.RequesterIsUnknown():
		return t, refuse.Input("", "The built-in admin, who could be anyone, asked for this work. So two people "+
			"must approve %s with their own accounts before it is merged. One of them may be whoever asked.", head)
	case t.SharesRequest():
		return t, refuse.Input("",
			"%s asked for this work, so two of them or someone else must approve %s before it is merged.",
			t.RequesterNames(), head)
	}
	return t, refuse.Input("", "Someone other than %s, who asked for this work, must approve %s before it is merged.",
		t.Requester.Name, head)
}

// withdrawLapsed keeps a merged task from listing approvals that did not count.
func (s *Service) withdrawLapsed(ctx context.Context, standing Standing) error {
	for _, approval := range standing.Lapsed {
		_, err := s.Store.Apply(audit.By(ctx, audit.Handoff), standing.ID, task.ApprovalWithdrawn{Of: approval.By})
		if err != nil && !errors.Is(err, task.ErrStale) {
			return fmt.Errorf("withdrawing a lapsed approval: %w", err)
		}
	}
	return nil
}

// WithdrawApproval takes back the person's own approval. Asking again changes nothing.
func (s *Service) WithdrawApproval(ctx context.Context, by store.User, id string) (task.Task, error) {
	t, err := s.Store.Task(ctx, id)
	if err != nil {
		return t, err
	}
	person, err := s.Access.PersonOf(ctx, by)
	if err != nil {
		return t, err
	}
	approval, _ := t.ApprovalBy(person)
	t, err = s.Store.Apply(ctx, id, task.ApprovalWithdrawn{Of: person})
	switch {
	case err == nil:
		return t, s.dismissOnGitHub(ctx, by, t, approval.ReviewID, "Withdrawn by its author.")
	case !errors.Is(err, task.ErrStale):
		return t, err
	case t.Phase.Over():
		return t, refuse.InPhase(t.Phase, "have an approval withdrawn")
	}
	return t, nil
}
