package publish

import (
	"cmp"
	"context"
	"slices"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/publish/describe"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/thread"
)

// threadPoster brings a pull request's review threads up to date with a task's. It is used once.
type threadPoster struct {
	out      poster
	lease    *store.Lease
	branches *branch.Opener
	task     task.Task

	// listed has the pull request's comments on the diff, and copies the IDs of Handoff's own among them, by key.
	listed []github.ReviewComment
	copies map[string]int64
}

func (p *Publisher) postThreads(ctx context.Context, lease *store.Lease, out poster, t task.Task) error {
	threads, err := p.Store.Threads(ctx, t.ID)
	if err != nil {
		return err
	}
	// The task is read after the threads, so that no reply is newer than the phase that decides whether it must wait.
	t, err = p.Store.Task(ctx, t.ID)
	if err != nil {
		return err
	}
	threads = slices.DeleteFunc(threads, func(th *thread.Thread) bool {
		return !th.Unpublished() || len(readyComments(t, th)) == 0 && !th.Resolution.Unpublished()
	})
	if len(threads) == 0 {
		return task.ErrStale
	}
	run := threadPoster{out: out, lease: lease, branches: p.Branches, task: t}
	if err := run.list(ctx); err != nil {
		return err
	}
	for _, th := range threads {
		if err := run.unlessRefused(ctx, th, run.postComments(ctx, th)); err != nil {
			return err
		}
	}
	return run.postResolutions(ctx, threads)
}

// readyComments returns the comments to post now. The agent's reply waits until its work is over, since "Fixed" must
// not appear while the fix is still being written.
func readyComments(t task.Task, th *thread.Thread) []thread.Comment {
	return slices.DeleteFunc(slices.Clone(th.Comments),
		func(c thread.Comment) bool { return c.GitHubID != 0 || c.Source == thread.Agent && t.AgentIsBusy() })
}

// list finds the comments that an earlier try posted, but did not live to record.
func (p *threadPoster) list(ctx context.Context) error {
	selves, err := p.out.client.Selves(ctx)
	if err != nil {
		return err
	}
	p.listed, err = p.out.client.ReviewComments(ctx, p.task.Repo, p.task.PullRequest.Number)
	p.copies = map[string]int64{}
	for _, c := range p.listed {
		if key := c.Key(selves); key != "" {
			p.copies[key] = c.ID
		}
	}
	return err
}

// unlessRefused shows on a thread that GitHub refuses it for good, so that it does not hold the other threads back.
func (p *threadPoster) unlessRefused(ctx context.Context, th *thread.Thread, failure error) error {
	if failure == nil {
		return nil
	}
	if cause := fault.Of(failure); cause.Kind != fault.Deterministic || cause.Widespread {
		return failure
	}
	th.Problem = fault.Explain(failure)
	return p.lease.RecordOnThread(ctx, th.Number, func(stored *thread.Thread) { stored.Problem = th.Problem })
}

func (p *threadPoster) postComments(ctx context.Context, th *thread.Thread) (err error) {
	for _, comment := range readyComments(p.task, th) {
		id := p.copies[comment.Key]
		if id == 0 {
			id, err = p.post(ctx, th, comment)
			if err != nil {
				return err
			}
		}
		th.Posted(comment.Key, id)
		record := func(stored *thread.Thread) { stored.Posted(comment.Key, id) }
		if err := p.lease.RecordOnThread(ctx, th.Number, record); err != nil {
			return err
		}
	}
	return nil
}

// post replies in the thread's copy on GitHub. If there is none, or it was deleted, the comment starts one.
func (p *threadPoster) post(ctx context.Context, th *thread.Thread, comment thread.Comment) (int64, error) {
	draft := github.NewReviewComment{Key: comment.Key, Body: describe.ThreadComment(comment)}
	if i := slices.IndexFunc(p.listed, func(c github.ReviewComment) bool { return th.Has(c.ID) }); i >= 0 {
		draft.ReplyTo = p.listed[i].FirstInThread()
		return p.send(ctx, draft)
	}
	draft.Commit = cmp.Or(th.Commit, p.task.PushedSHA)
	lines, err := p.linesIn(ctx, th.Lines, draft.Commit)
	if err != nil {
		return 0, err
	}
	draft.Path = lines.Path
	if lines.Line != 0 {
		onLines := draft
		onLines.StartLine = lines.StartLine
		onLines.Line = lines.Line
		onLines.Removed = lines.Removed
		id, err := p.send(ctx, onLines)
		if !github.IsOutsideDiff(err) {
			return id, err
		}
	}
	draft.Body += describe.ThreadLines(th.Lines)
	return p.send(ctx, draft)
}

func (p *threadPoster) send(ctx context.Context, draft github.NewReviewComment) (int64, error) {
	draft.Body = p.out.mask(draft.Body)
	id, err := p.out.client.PostReviewComment(ctx, p.task.Repo, p.task.PullRequest.Number, draft)
	if err == nil {
		p.listed = append(p.listed, github.ReviewComment{Comment: github.Comment{ID: id}, InReplyTo: draft.ReplyTo})
	}
	return id, err
}

// linesIn returns where a commit has the lines. Line is zero if it does not have them as they were commented on.
func (p *threadPoster) linesIn(ctx context.Context, lines thread.Lines, commit string) (thread.Lines, error) {
	if lines.Removed || lines.In == "" {
		return lines, nil
	}
	b, err := p.branches.Open(ctx, p.task)
	if err != nil {
		return lines, err
	}
	moves, isKnown := b.Moves(ctx, lines.In, commit)
	moved, touched := lines.Follow(moves)
	if touched || !isKnown {
		moved.Line = 0
	}
	return moved, nil
}

func (p *threadPoster) postResolutions(ctx context.Context, threads thread.List) error {
	threads = slices.DeleteFunc(threads,
		func(th *thread.Thread) bool { return !th.Resolution.Unpublished() || th.Problem != "" })
	if len(threads) == 0 {
		return nil
	}
	states, err := p.out.client.ReviewThreads(ctx, p.task.Repo, p.task.PullRequest.Number)
	if err != nil {
		return err
	}
	for _, th := range threads {
		if err := p.unlessRefused(ctx, th, p.postResolution(ctx, th, states)); err != nil {
			return err
		}
	}
	return nil
}

func (p *threadPoster) postResolution(ctx context.Context, th *thread.Thread, states []github.ReviewThread) error {
	wanted := th.Resolution
	i := slices.IndexFunc(states, func(state github.ReviewThread) bool { return th.Has(state.FirstComment) })
	if i >= 0 && states[i].Resolved != wanted.Resolved {
		if err := p.out.client.ResolveReviewThread(ctx, p.task.Repo, states[i].NodeID, wanted.Resolved); err != nil {
			return err
		}
	}
	return p.lease.RecordOnThread(ctx, th.Number,
		func(stored *thread.Thread) { stored.Resolution.Published = wanted.Changes })
}
