package trigger

import (
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
)

// takeThreads gives the pull request's threads to its task. That only stores them: whether the agent gets a comment is
// decided for its review, like any other item of the timeline.
func (s *issueSync) takeThreads(ctx context.Context) error {
	tasks, err := s.liveTasks(ctx, store.TaskFilter{PullRequest: s.ref.Number})
	if err != nil || len(tasks) == 0 {
		return err
	}
	t := tasks[0]
	s.mask, err = s.reconciler.Settings.Masker(ctx, s.repo)
	if err != nil {
		return err
	}
	listed, err := s.listedThreads(ctx, t)
	if err != nil {
		return err
	}
	s.threadsTask = &t
	return s.reconciler.Store.EditThreads(ctx, t.ID, func(threads *thread.List) (none store.ThreadOutcome, _ error) {
		threads.Take(listed)
		s.threads = *threads
		return none, nil
	})
}

// listedThreads groups the comments on the diff.
func (s *issueSync) listedThreads(ctx context.Context, t task.Task) (listed []thread.Listed, _ error) {
	indexes := map[int64]int{}
	for _, c := range s.onDiff {
		i, isReply := indexes[c.FirstInThread()]
		if !isReply {
			i = len(listed)
			indexes[c.FirstInThread()] = i
			listed = append(listed, thread.Listed{Lines: s.linesOfThread(t, c)})
		}
		writer, err := s.isWriter(ctx, c.Author)
		if err != nil {
			return nil, err
		}
		comment := thread.Comment{
			Key: c.Key(s.selves), Source: thread.Outsider, Author: c.Author.Login, Body: s.clean(c.Body),
			At: c.CreatedAt, GitHubID: c.ID,
		}
		if writer {
			comment.Source = thread.GitHub
		}
		listed[i].Comments = append(listed[i].Comments, comment)
	}
	return listed, nil
}

// linesOfThread returns the lines that a thread's first comment was written on.
func (s *issueSync) linesOfThread(t task.Task, first github.ReviewComment) thread.Lines {
	original := first.Original
	lines := thread.Lines{
		Path: first.Path, StartLine: int64(original.StartLine), Line: int64(original.Line), Removed: original.Removed,
		In: original.Commit,
	}
	otherSide := "-"
	if lines.Removed {
		otherSide = "+"
		lines.In = t.DiffBase()
	}
	if lines.Line == 0 {
		return lines
	}
	// A comment's hunk ends at its last line.
	var texts []string
	for _, row := range strings.Split(s.cleanPlain(first.DiffHunk), "\n")[1:] {
		if row != "" && row[0] != '\\' && !strings.HasPrefix(row, otherSide) {
			texts = append(texts, row[1:])
		}
	}
	lines.Quote = thread.QuoteOf(texts[max(0, len(texts)-1-int(lines.Line-lines.First())):]...)
	return lines
}

// takeResolutions reads which of a task's threads are resolved on GitHub. It does not ask if GitHub has none of them.
func (r *Reconciler) takeResolutions(ctx context.Context, client *github.Client, t task.Task) error {
	before, err := r.Store.Threads(ctx, t.ID)
	if err != nil || !slices.ContainsFunc(before, (*thread.Thread).OnGitHub) {
		return err
	}
	states, err := client.ReviewThreads(ctx, t.Repo, t.PullRequest.Number)
	if err != nil {
		return err
	}
	return r.Store.EditThreads(ctx, t.ID, func(threads *thread.List) (none store.ThreadOutcome, _ error) {
		for _, state := range states {
			if was := before.With(state.FirstComment); was != nil {
				(*threads)[was.Number-1].TakeResolution(was.Resolution, state.Resolved, state.ResolvedBy)
			}
		}
		return none, nil
	})
}

// writtenInHandoff returns the original of a comment on the diff that is Handoff's own copy.
func (s *issueSync) writtenInHandoff(c github.ReviewComment) (thread.Comment, bool) {
	if th := s.threads.With(c.ID); th != nil {
		for _, comment := range th.Comments {
			if comment.GitHubID == c.ID && comment.Key != "" {
				return comment, true
			}
		}
	}
	return thread.Comment{}, false
}
