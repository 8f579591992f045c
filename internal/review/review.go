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

// Rights says what one person may do in the review of a task.
type Rights struct {
	IsRequester, MayApprove, HasApproved bool
	// NeedsSignIn means that Handoff has no GitHub token for the person. CanSignIn means that there is a GitHub App,
	// through which they can get one.
	NeedsSignIn, CanSignIn bool

	person task.Person
}

// RightsOf returns what a person may do in the review of a task. It never calls GitHub.
func (s *Service) RightsOf(ctx context.Context, user store.User, t task.Task) (rights Rights, err error) {
	rights.person, err = s.Access.PersonOf(ctx, user)
	if err != nil {
		return rights, err
	}
	rights.IsRequester = slices.ContainsFunc(t.Requesters(), user.Is)
	rights.MayApprove = t.MayApprove(rights.person) &&
		(!rights.IsRequester || t.RequestedBy(rights.person) || t.HasChangeRequestBy(rights.person))
	rights.HasApproved = t.ApprovedBy(rights.person)
	if !t.OnGitHub {
		return rights, nil
	}
	connection, err := s.Settings.GitHub(ctx)
	if err != nil {
		return rights, err
	}
	rights.CanSignIn = connection.App != nil
	rights.NeedsSignIn = rights.person.Login == "" || !rights.CanSignIn
	_, err = s.Store.GitHubToken(ctx, user.ID, new(github.UserToken))
	if errors.Is(err, store.ErrNotFound) {
		rights.NeedsSignIn = true
		err = nil
	}
	return rights, err
}

// underReview returns a task if its branch is still at the commit that the person saw, and the action is offered.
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
	return refuse.Lacks(t.Phase, "pushed commit that is ready for review",
		"Continue it, or send it a message. It can be reviewed once it has a commit whose checks pass.")
}

// Approve records a person's approval of the commit that they saw, on GitHub too if the task is there.
func (s *Service) Approve(ctx context.Context, by store.User, id, commit string) (task.Task, error) {
	t, err := s.underReview(ctx, id, commit, task.Task.Reviewable)
	if err != nil {
		return t, err
	}
	rights, err := s.RightsOf(ctx, by, t)
	switch {
	case err != nil, rights.HasApproved:
		return t, err
	case !rights.MayApprove && !t.RequestedBy(rights.person):
		return t, refuse.Input("", "The built-in admin could be anyone, including the GitHub user who asked for this "+
			"work, so its approval would not count. Sign in with GitHub to approve as yourself.")
	case !rights.MayApprove:
		return t, refuse.Input("", "You asked for this work, so your approval would not count. "+
			"Ask someone else with write access to review it.")
	}
	approval := task.CommitApproved{By: rights.person, Commit: commit}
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
	t, err := s.underReview(ctx, id, commit, task.Task.CanMarkReady)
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

// onPull acts on a task's pull request as the person, if it is still as Handoff showed it.
func (s *Service) onPull(ctx context.Context, by store.User, t task.Task, do func(github.Reviewer) error) error {
	pull, err := s.openPullOf(ctx, t)
	if err != nil {
		return err
	}
	return s.asPerson(ctx, by, pull, do)
}
