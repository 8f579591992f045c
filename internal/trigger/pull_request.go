package trigger

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const (
	cannotWork      = "Handoff cannot work on this pull request, because "
	instead         = " To hand the work over, open an issue and mention Handoff there."
	forkReply       = cannotWork + "its branch is in a fork." + instead
	defaultReply    = cannotWork + "it comes from the default branch, which Handoff never pushes to." + instead
	protectionReply = cannotWork + "its branch is protected." + instead
)

// decideOnPullRequest returns what one item of a pull request's timeline causes.
func (s *issueSync) decideOnPullRequest(ctx context.Context, item timelineItem) (none store.Outcome, _ error) {
	tasks, err := s.liveTasks(ctx, store.TaskFilter{PullRequest: s.ref.Number})
	if err == nil && len(tasks) == 0 && !s.pull.FromFork {
		// The task may not have stored its pull request yet, or a person may have opened one from the task's branch.
		tasks, err = s.liveTasks(ctx, store.TaskFilter{HeadRef: s.pull.HeadRef})
	}
	if err != nil {
		return none, err
	}
	isAgents := len(tasks) > 0 && !tasks[0].Guest()
	if asks, err := s.isRequest(ctx, item, isAgents && item.requestsChanges); err != nil || !asks {
		return none, err
	}
	if !s.pull.Open {
		return s.ignore("the pull request is closed"), nil
	}
	if !isAgents {
		if reply, err := s.whyNotPush(ctx); err != nil || reply != "" {
			return decline(reply), err
		}
	}
	if len(tasks) > 0 {
		return s.followUp(ctx, tasks[0], item)
	}
	return s.startAsGuest(ctx, item)
}

// takeReviews gives the pull request's reviews to its tasks, so that approvals on GitHub count in Handoff.
func (s *issueSync) takeReviews(ctx context.Context, reviews []github.Review) error {
	tasks, err := s.liveTasks(ctx, store.TaskFilter{PullRequest: s.ref.Number})
	for _, t := range tasks {
		if _, err := s.reconciler.Review.TakeReviews(ctx, t, reviews, s.isWriter); err != nil {
			return err
		}
	}
	return err
}

// whyNotPush returns the reply that says why Handoff cannot push to the pull request's branch, or "" if it can.
func (s *issueSync) whyNotPush(ctx context.Context) (string, error) {
	if s.pull.FromFork {
		return forkReply, nil
	}
	repo, err := s.client.Repository(ctx, s.ref.Repo)
	if err != nil {
		return "", err
	}
	if s.pull.HeadRef == repo.DefaultBranch {
		return defaultReply, nil
	}
	if protected, err := s.client.IsProtected(ctx, s.ref.Repo, s.pull.HeadRef); err != nil || !protected {
		return "", err
	}
	return protectionReply, nil
}

// startAsGuest starts a task on the branch of a pull request that is not the agent's.
func (s *issueSync) startAsGuest(ctx context.Context, item timelineItem) (none store.Outcome, _ error) {
	title := cmp.Or(strings.TrimSpace(s.cleanPlain(s.issue.Title)), fmt.Sprintf("Pull request %d", s.ref.Number))
	heading := fmt.Sprintf("You are on the branch of pull request #%d. "+
		"Do what is requested there, and no more. Its title: %s", s.ref.Number, title)
	prompt, outsider, err := s.prompt(ctx, heading, item)
	if err != nil {
		return none, err
	}
	draft, err := s.draft(ctx, item, title, prompt, s.pull.BaseRef)
	draft.Origin = task.AdoptedPullRequest
	draft.HeadRef = s.pull.HeadRef
	draft.Outsider = outsider
	draft.PullRequest = task.Link{ID: s.pull.ID, Number: s.ref.Number, URL: s.pull.URL}
	draft.GitHubRequest = task.GitHubRequest{Number: s.ref.Number, Key: item.key}
	draft.Conflicted = s.pull.Mergeability == github.Conflicts
	if draft.Conflicted && s.asksToResolveConflicts(item) {
		draft.BaseMerge = task.MergeWanted
	}
	return store.Outcome{Start: &draft, Acknowledgement: eyesFor(item)}, err
}
