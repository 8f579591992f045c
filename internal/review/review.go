package review

import (
	"context"
	"errors"
	"slices"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

// Standing is where one person stands in the review of a task.
type Standing struct {
	IsRequester, MayApprove, HasApproved bool
	// NeedsApproval means that the second-reviewer rule holds the merge back.
	NeedsApproval bool
	// Solo means that the rule is switched off.
	Solo bool
	// NeedsSignIn means that Handoff has no GitHub token of theirs, and CanSignIn that there is an App to get one from.
	NeedsSignIn, CanSignIn bool

	person task.Person
}

// Anonymous is the same for all people who stand alike.
func (s Standing) Anonymous() Standing {
	s.person = task.Person{}
	return s
}

// StandingOf asks only the database.
func (s *Service) StandingOf(ctx context.Context, user store.User, t task.Task) (standing Standing, err error) {
	repo, err := s.Repositories.Repository(ctx, t.Repo)
	if err != nil {
		return standing, err
	}
	standing.person, err = s.Access.PersonOf(ctx, user)
	if err != nil {
		return standing, err
	}
	standing.IsRequester = slices.ContainsFunc(t.Requesters(), user.Is)
	standing.MayApprove = !standing.IsRequester || t.SharesRequest() && t.RequestedBy(standing.person)
	standing.HasApproved = t.ApprovedBy(standing.person)
	standing.Solo = repo.SoloReview
	standing.NeedsApproval = !repo.SoloReview && len(t.Approvals()) == 0
	if !t.OnGitHub {
		return standing, nil
	}
	connection, err := s.Settings.GitHub(ctx)
	if err != nil {
		return standing, err
	}
	standing.CanSignIn = connection.App != nil
	standing.NeedsSignIn = standing.person.Login == "" || !standing.CanSignIn
	_, err = s.Store.GitHubToken(ctx, user.ID, new(github.UserToken))
	if errors.Is(err, store.ErrNotFound) {
		standing.NeedsSignIn = true
		err = nil
	}
	return standing, err
}

// underReview returns a task that rests at the commit which the person saw.
func (s *Service) underReview(ctx context.Context, id, commit string, offered func(task.Task) bool) (task.Task, error) {
	t, err := s.Store.Task(ctx, id)
	if err != nil {
		return t, err
	}
	return t, checkSeen(t, commit, offered)
}

func checkSeen(t task.Task, commit string, offered func(task.Task) bool) error {
	switch {
	case !git.IsObjectID(commit):
		return refuse.Input("commit", "Give the full name of the commit that you reviewed.")
	case t.PushedSHA != "" && commit != t.PushedSHA:
		return refuse.Conflict("This task has changed: you saw %s, and its branch is now at %s. "+
			"Look at what has changed, then try again.", task.Short(commit), task.Short(t.PushedSHA))
	case offered(t):
		return nil
	case t.Phase == task.InReview && t.CanOpenPullRequest():
		return refuse.Input("", "The task has no pull request. Create one first.")
	case !t.Phase.Idle():
		return refuse.InPhase(t.Phase, "be reviewed")
	}
	return refuse.Conflict("This task has no pushed commit that is ready for review. Look at the task again.")
}

// Approve records a person's approval of the commit that they saw, on GitHub too if the task is there.
func (s *Service) Approve(ctx context.Context, by store.User, id, commit string) (task.Task, error) {
	t, err := s.underReview(ctx, id, commit, task.Task.Reviewable)
	if err != nil {
		return t, err
	}
	standing, err := s.StandingOf(ctx, by, t)
	if err != nil || standing.MayApprove && standing.HasApproved {
		return t, err
	}
	if !standing.MayApprove {
		return t, refuse.Input(
			"",
			"You asked for this work, so your approval would not count. Ask someone else with write access to review it.",
		)
	}
	approval := task.CommitApproved{By: standing.person, Commit: commit}
	if t.OnGitHub {
		err = s.onPull(ctx, by, t, func(r github.Reviewer) (err error) {
			approval.ReviewID, err = r.Approve(ctx)
			return err
		})
	} else {
		_, err = s.unmovedBranch(ctx, t)
	}
	if err != nil {
		return t, err
	}
	return s.Tasks.Apply(context.WithoutCancel(ctx), id, "be approved", approval)
}

// MarkReady takes the task's pull request out of draft, as the person.
func (s *Service) MarkReady(ctx context.Context, by store.User, id, commit string) (task.Task, error) {
	t, err := s.underReview(ctx, id, commit, task.Task.Reviewable)
	if err != nil {
		return t, err
	}
	if !t.OnGitHub {
		return t, refuse.Input("", "%s is a plain git repository, which has no drafts. Approve and merge the branch.",
			t.Repo)
	}
	if err := s.onPull(ctx, by, t, func(r github.Reviewer) error { return r.MarkReady(ctx) }); err != nil {
		return t, err
	}
	return s.Tasks.Apply(context.WithoutCancel(ctx), id, "be marked ready", task.MarkedReady{Commit: commit})
}

// ClosePullRequest closes the task's pull request as the person, which ends the task. The branch stays.
func (s *Service) ClosePullRequest(ctx context.Context, by store.User, id, commit string) (task.Task, error) {
	t, err := s.underReview(ctx, id, commit, task.Task.CanClosePullRequest)
	if errors.Is(err, task.ErrStale) && !t.OnGitHub {
		return t, refuse.Input("", "%s is a plain git repository, which has no pull requests. Close the task.", t.Repo)
	}
	if err != nil {
		return t, err
	}
	if err := s.onPull(ctx, by, t, func(r github.Reviewer) error { return r.Close(ctx) }); err != nil {
		return t, err
	}
	return s.Tasks.Apply(context.WithoutCancel(ctx), id, "be closed",
		task.PullRequestClosed{By: by.Name, Commit: commit})
}

func (s *Service) onPull(ctx context.Context, by store.User, t task.Task, do func(github.Reviewer) error) error {
	pull, err := s.openPullOf(ctx, t)
	if err != nil {
		return err
	}
	return s.asPerson(ctx, by, pull, do)
}
