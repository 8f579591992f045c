package review

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/rules"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
)

// RevertMerged starts a task whose branch takes a merged task's work out of its base.
// The agent runs only if that conflicts. While such a task is open, asking again returns it.
func (s *Service) RevertMerged(ctx context.Context, by store.User, id string) (task.Task, error) {
	merged, _, err := s.Tasks.Resumable(ctx, id)
	if err != nil {
		return merged, err
	}
	if !merged.CanRevertMerged() {
		return merged, refuse.Conflict("This task has no merged work to revert. " +
			"To take back work that is not merged, rewind the task.")
	}
	return s.startOnce(ctx, "revert ", id, func(id string) (task.Task, error) {
		return s.startRevert(ctx, by, merged, id)
	})
}

// startOnce returns the open task of a kind for a subject, and starts one if there is none. Each task's ID is derived
// from the ID before it, so two requests at once create only one. The loop skips tasks that are merged or closed.
func (s *Service) startOnce(
	ctx context.Context, kind, subject string, start func(id string) (task.Task, error),
) (task.Task, error) {
	for id := subject; ; {
		id = uuid.NewSHA1(uuid.NameSpaceURL, []byte(kind+id)).String()
		t, err := s.Store.Task(ctx, id)
		if errors.Is(err, store.ErrNotFound) {
			t, err = start(id)
			if errors.Is(err, store.ErrDuplicate) {
				return s.Store.Task(ctx, id)
			}
		}
		if err != nil || !t.Phase.Over() {
			return t, err
		}
	}
}

func (s *Service) startRevert(ctx context.Context, by store.User, merged task.Task, id string) (task.Task, error) {
	b, err := s.Branches.Open(ctx, task.Task{Repo: merged.Repo})
	if err != nil {
		return task.Task{}, err
	}
	from, to, base, err := s.mergedWork(ctx, b, merged)
	if err != nil {
		return task.Task{}, unreachable(err)
	}
	source := "the branch " + merged.HeadRef
	reference := "from " + merged.HeadRef
	if number := merged.PullRequest.Number; merged.OnGitHub {
		source = fmt.Sprint("pull request #", number)
		reference = fmt.Sprint("in #", number)
	}
	prompt := fmt.Sprintf("Revert the work that %s merged into %s.", source, base)
	title := "Revert “" + untrusted.Line(merged.Title, task.MaxTitleLength-12) + "”"
	draft, err := s.pinDraft(ctx, by, b, delegate.NewTask(b.Repo, title, prompt, base), id)
	if err != nil {
		return draft, err
	}
	draft.Reverts = merged.ID
	subject := draft.SubjectLike([]string{merged.PullRequestTitle()}, nil, task.Reverting, draft.Title)
	summary := fmt.Sprintf("%s\n\nThis reverts the work of %s, which was merged %s.", subject,
		s.Settings.TaskURL(merged.ID), reference)
	saved, conflicts, err := b.Revert(ctx, draft, from, to, summary)
	switch {
	case err != nil:
		return draft, err
	case len(conflicts) > 0:
		files := untrusted.Line(strings.Join(conflicts, ", "), 2000)
		draft.Prompt += fmt.Sprintf(" `git diff %s %s` shows that work. "+
			"Handoff has reverted what it could in your files. "+
			"These have changed since, and have conflict markers or are untouched: %s\n\n"+
			"Finish the revert in them, and keep the later changes.", from, to, files)
	case saved.Head == "":
		return draft, refuse.Input("", "There is nothing to revert: %s no longer has any of that work.", base)
	}
	return s.Store.CreateWithFiles(ctx, draft, task.RevertSubmitted{Commit: saved.Head, Summary: summary}, saved.Diff,
		saved.Checkpoints)
}

// pinDraft gives a task whose change Handoff makes itself its ID, its requester, and the commits that it starts from.
func (s *Service) pinDraft(
	ctx context.Context, by store.User, b *branch.Branch, draft task.Task, id string,
) (_ task.Task, err error) {
	draft.ID = id
	draft.HeadRef = task.BranchName(draft.Rules.Prefix(), draft.Title, id)
	draft.WantsPullRequest = draft.OnGitHub
	draft.Requester, err = s.Access.PersonOf(ctx, by)
	if err != nil {
		return draft, err
	}
	draft.Pins, err = rules.Pin(ctx, s.Settings, b.Repo)
	if err != nil {
		return draft, err
	}
	if draft.OnDefaultBranch {
		draft.BaseRef = draft.Pins[0].Ref
		draft.BaseSHA = draft.Pins[0].SHA
		return draft, nil
	}
	draft.BaseSHA, err = b.Fetch(ctx, draft.BaseRef)
	if errors.Is(err, git.ErrNoBranch) {
		return draft, refuse.Because("", err)
	}
	return draft, err
}

// mergedWork returns the two commits whose diff is a merged task's work, and the branch that it was merged into. The
// commits come from the remote, so this works for every merge method, and after the checkpoints have expired.
func (s *Service) mergedWork(ctx context.Context, b *branch.Branch, t task.Task) (from, to, base string, err error) {
	if !t.OnGitHub {
		return s.landedWork(ctx, b, t)
	}
	client, err := s.Settings.GitHubClient(ctx)
	if err != nil {
		return "", "", "", err
	}
	pull, err := client.PullRequest(ctx, t.Repo, t.PullRequest.Number)
	if err != nil {
		return "", "", "", err
	}
	remote, err := s.Settings.Remote(ctx, b.Repo)
	if err != nil {
		return "", "", "", err
	}
	from = t.WorkBase()
	to = pull.HeadSHA
	if t.Adopted() { // The other commits of an adopted pull request are a person's.
		to = t.Delivered()
	}
	for _, commit := range []string{to, from, pull.BaseSHA} {
		if err := b.Mirror.Ensure(ctx, remote, pull.BaseRef, commit); err != nil {
			return "", "", "", err
		}
	}
	// What a person merged into the branch from the base is not the task's work.
	if fork, err := b.Mirror.MergeBase(ctx, to, pull.BaseSHA); err == nil && !t.Adopted() && fork != to {
		from = fork
	}
	return from, to, pull.BaseRef, nil
}
