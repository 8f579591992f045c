package publish

import (
	"cmp"
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/describe"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// NeedsHumanLabel marks escalation issues.
const NeedsHumanLabel = "needs-human"

// carryOut makes the remote match the task in one respect. Every case is safe to repeat.
func (p *Publisher) carryOut(ctx context.Context, lease *store.Lease, t task.Task, kind task.Publish) error {
	switch kind {
	case task.SaveWork:
		return p.saveWork(ctx, lease, t)
	case task.Push:
		return p.push(ctx, lease, t)
	}
	client, err := p.Settings.GitHubClient(ctx)
	if err != nil {
		return err
	}
	page := describe.Page{Task: t, URL: p.Settings.TaskURL(t.ID)}
	switch kind {
	case task.Acknowledge:
		if err := client.EnsureEyes(ctx, t.Repo, t.Issue.Number); err != nil {
			return err
		}
		return client.EnsureComment(ctx, t.Repo, t.Issue.Number, t.ID, page.IssueComment())
	case task.PullRequest:
		return pullRequest(ctx, lease, client, page)
	case task.NeedsHumanIssue:
		return needsHumanIssue(ctx, lease, client, page)
	case task.CloseNeedsHumanIssue:
		if t.Escalation != nil {
			return task.ErrStale
		}
		return client.CloseIssue(ctx, t.Repo, t.NeedsHumanIssue.Number)
	}
	return fmt.Errorf("unknown intent %q", kind)
}

func (p *Publisher) saveWork(ctx context.Context, lease *store.Lease, t task.Task) error {
	saved := task.WorkSaved{Before: t.HeadSHA, Commit: t.HeadSHA}
	last, err := p.Store.LastCheckpoint(ctx, t.ID)
	if err != nil {
		return err
	}
	var commit *store.Checkpoint
	if last.Tree != "" && last.CommitSHA == "" {
		b, err := p.Open(ctx, t)
		if err != nil {
			return err
		}
		if saved.Commit, commit, err = b.Commit(ctx, t, ""); err != nil {
			return err
		}
	}
	_, err = lease.Save(ctx, store.Progress{Checkpoint: commit, Fact: saved})
	return err
}

func (p *Publisher) push(ctx context.Context, lease *store.Lease, t task.Task) error {
	if t.HeadSHA == t.PushedSHA || t.Phase == task.Merged {
		return task.ErrStale
	}
	b, err := p.Open(ctx, t)
	if err != nil {
		return err
	}
	if err := b.Push(ctx, t); err != nil {
		if fault.Of(err).Kind == fault.Deterministic {
			return cmp.Or(apply(ctx, lease, task.PushRefused{Commit: t.HeadSHA}), err)
		}
		return err
	}
	return announce(ctx, lease, task.Pushed{Commit: t.HeadSHA}, "push", "Pushed %s to %s.", task.Short(t.HeadSHA), t.HeadRef)
}

func pullRequest(ctx context.Context, lease *store.Lease, client *github.Client, page describe.Page) error {
	if page.Phase.Over() {
		return task.ErrStale
	}
	title, body := page.PullRequestText()
	pull, err := client.EnsurePullRequest(ctx, page.Repo,
		github.PullRequestDraft{Head: page.HeadRef, Base: page.BaseRef, Title: title, Body: body})
	if err != nil {
		return err
	}
	opened := task.PullRequestOpened{Link: task.Link{ID: pull.ID, Number: pull.Number, URL: pull.URL}}
	return announce(ctx, lease, opened, "pull_request", "Opened pull request #%d.", pull.Number)
}

func needsHumanIssue(ctx context.Context, lease *store.Lease, client *github.Client, page describe.Page) error {
	if page.Escalation == nil {
		return task.ErrStale
	}
	title, body := page.NeedsHumanReport()
	issue, err := client.EnsureIssue(ctx, page.Repo, github.IssueDraft{
		Key: page.ID, Title: title, Body: body, Label: NeedsHumanLabel, Assignee: page.Requester.Login,
		Since: page.CreatedAt.AddDate(0, 0, -1), // A day allows for any difference between the clocks.
	})
	if err != nil {
		return err
	}
	opened := task.NeedsHumanIssueOpened{Link: task.Link{Number: issue.Number, URL: issue.URL}}
	return announce(ctx, lease, opened, "needs_human_issue", "Opened needs-human issue #%d.", issue.Number)
}

// announce stores a fact with a line for the log. If the fact is nothing new, neither is stored.
func announce(ctx context.Context, lease *store.Lease, fact task.Fact, infoType, format string, args ...any) error {
	info := event.New(event.SessionInfo{InfoType: infoType, Message: fmt.Sprintf(format, args...)})
	_, err := lease.Save(ctx, store.Progress{Events: []event.Event{info}, Fact: fact})
	return err
}
