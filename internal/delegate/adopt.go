package delegate

import (
	"context"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
)

// adoptTimeout bounds the lookups of the branch and its pull request.
const adoptTimeout = 45 * time.Second

// adopt makes a new task work on an existing branch, and on that branch's open pull request if it has one.
func (s *Tasks) adopt(ctx context.Context, repo store.Repository, draft *task.Task, head string) error {
	if !git.IsBranchName(head) {
		return refuse.Input("head_ref", "%q is not a valid branch name.", untrusted.Line(head, 100))
	}
	if head == repo.DefaultBranch || head == draft.BaseRef {
		return refuse.Input("head_ref",
			"Handoff never pushes to the default branch or to a task's base, and %s is one.", head)
	}
	others, err := s.Store.Tasks(ctx, store.TaskFilter{Repo: repo.Name, HeadRef: head, Phases: task.OpenPhases})
	if err != nil {
		return err
	}
	if len(others) > 0 {
		return refuse.Input("head_ref", "A task already has the branch %s. Send it a message instead: %s", head,
			s.Settings.TaskURL(others[0].ID))
	}
	ctx, cancel := context.WithTimeout(ctx, adoptTimeout)
	defer cancel()
	if err := s.findBranch(ctx, repo, head); err != nil {
		return refuse.Because("head_ref", err)
	}
	draft.Origin = task.AdoptedBranch
	draft.HeadRef = head
	if repo.OnGitHub() {
		if err := s.joinPullRequest(ctx, draft, head); err != nil {
			return refuse.Because("head_ref", err)
		}
	}
	return nil
}

// joinPullRequest links a new task to the open pull request of its branch, if any. It fails for a protected branch.
func (s *Tasks) joinPullRequest(ctx context.Context, draft *task.Task, head string) error {
	client, err := s.Settings.GitHubClient(ctx)
	if err != nil {
		return err
	}
	protected, err := client.IsProtected(ctx, draft.Repo, head)
	if err != nil {
		return err
	}
	if protected {
		return errors.New("the branch " + head + " is protected, so Handoff will not push to it")
	}
	pull, found, err := client.OpenPullRequestOf(ctx, draft.Repo, head)
	if found {
		draft.Origin = task.AdoptedPullRequest
		draft.WantsPullRequest = true
		draft.BaseRef = pull.BaseRef
		draft.OnDefaultBranch = false
		draft.PullRequest = task.Link{ID: pull.ID, Number: pull.Number, URL: pull.URL}
	}
	return err
}
