package trigger

import (
	"cmp"
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

const (
	instead         = " To hand the work over, open an issue and mention Handoff there."
	forkReply       = "Handoff cannot work on this pull request, because its branch is in a fork." + instead
	defaultReply    = "Handoff cannot work on this pull request, because it comes from the default branch, which Handoff never pushes to." + instead
	protectionReply = "Handoff cannot work on this pull request, because its branch is protected." + instead
)

func (l *look) decideOnPullRequest(ctx context.Context, h happening) (none store.Outcome, _ error) {
	tasks, err := l.liveTasks(ctx, store.TaskFilter{PullRequest: l.Number})
	if err == nil && len(tasks) == 0 && !l.pull.FromFork {
		// A task may not know its pull request yet, or a person may have opened it.
		tasks, err = l.liveTasks(ctx, store.TaskFilter{HeadRef: l.pull.HeadRef})
	}
	if err != nil {
		return none, err
	}
	isAgents := len(tasks) > 0 && !tasks[0].Guest()
	if asks, err := l.isRequest(ctx, h, isAgents && h.requestsChanges); err != nil || !asks {
		return none, err
	}
	if !l.pull.Open {
		return l.ignore("the pull request is closed"), nil
	}
	if !isAgents {
		if reply, err := l.whyNotPush(ctx); err != nil || reply != "" {
			return decline(reply), err
		}
	}
	if len(tasks) > 0 {
		return l.followUp(ctx, tasks[0], h)
	}
	return l.startAsGuest(ctx, h)
}

// takeReviews has approvals that were given on GitHub count here.
func (l *look) takeReviews(ctx context.Context, reviews []github.Review) error {
	tasks, err := l.liveTasks(ctx, store.TaskFilter{PullRequest: l.Number})
	for _, t := range tasks {
		if _, err := l.reconciler.Review.TakeReviews(ctx, t, reviews, l.isWriter); err != nil {
			return err
		}
	}
	return err
}

func (l *look) whyNotPush(ctx context.Context) (string, error) {
	if l.pull.FromFork {
		return forkReply, nil
	}
	repo, err := l.client.Repository(ctx, l.Repo)
	if err != nil {
		return "", err
	}
	if l.pull.HeadRef == repo.DefaultBranch {
		return defaultReply, nil
	}
	if protected, err := l.client.IsProtected(ctx, l.Repo, l.pull.HeadRef); err != nil || !protected {
		return "", err
	}
	return protectionReply, nil
}

func (l *look) startAsGuest(ctx context.Context, h happening) (none store.Outcome, _ error) {
	title := cmp.Or(l.clean(l.issue.Title), fmt.Sprintf("Pull request %d", l.Number))
	heading := fmt.Sprintf(
		"You are on the branch of pull request #%d. Do what is requested there, and no more. Its title: %s", l.Number,
		title,
	)
	prompt, outsider, err := l.prompt(ctx, heading, h)
	if err != nil {
		return none, err
	}
	draft, err := l.draft(ctx, h, title, prompt, l.pull.BaseRef)
	draft.Origin = task.AdoptedPullRequest
	draft.HeadRef = l.pull.HeadRef
	draft.Outsider = outsider
	draft.PullRequest = task.Link{ID: l.pull.ID, Number: l.Number, URL: l.pull.URL}
	draft.Thread = task.Thread{Number: l.Number, Key: h.key}
	draft.Conflicted = l.pull.Conflicted
	if l.pull.Conflicted && task.AsksToResolveConflicts(h.body) {
		draft.BaseMerge = task.MergeWanted
	}
	return store.Outcome{Start: &draft, Receipt: eyesFor(h)}, err
}
