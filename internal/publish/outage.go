package publish

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/publish/describe"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// outageRecord remembers a repository's outage issue, so that it can be closed when no task refers to it any more.
type outageRecord struct {
	// Open is set before the issue is created, so that it is still closed if GitHub's response is lost.
	Open   bool `json:"open"`
	Number int  `json:"number"`
}

// RunOutage keeps one issue for all of a repository's tasks that an outage has stopped, and closes
// it when there are none. The lease's subject is the repository.
func (p *Publisher) RunOutage(ctx context.Context, lease *store.Lease) (time.Duration, error) {
	err := p.syncOutage(github.Fenced(ctx, lease.Confirm), lease.Subject)
	if err == nil || ctx.Err() != nil {
		return 0, err
	}
	slog.Warn("updating the outage issue failed", "repo", lease.Subject, "error", err)
	switch cause := fault.Of(err); {
	case cause.Kind != fault.Deterministic:
		return max(cause.RetryAfter, min(p.PollInterval, time.Minute)), nil
	case cause.Widespread: // The outage may be a bad token, which also blocks this issue, so keep trying.
		return 10 * time.Minute, nil
	}
	return 0, nil
}

func (p *Publisher) syncOutage(ctx context.Context, repo string) error {
	stuck, err := p.Store.TasksInOutage(ctx, repo)
	if err != nil {
		return err
	}
	name := "outage of " + repo
	record := outageRecord{}
	if err := p.Store.Setting(ctx, name, &record); err != nil || len(stuck) == 0 && !record.Open {
		return err
	}
	client, err := p.Settings.GitHubClient(ctx)
	if err != nil {
		return err
	}
	if len(stuck) > 0 || record.Number == 0 {
		record.Open = true
		if err := p.Store.SaveSetting(ctx, name, record); err != nil {
			return err
		}
		record.Number, err = p.reportOutage(ctx, repo, stuck)
		if err != nil {
			return err
		}
	}
	record.Open = len(stuck) > 0
	if !record.Open && record.Number != 0 {
		if err := client.CloseIssue(ctx, repo, record.Number); err != nil {
			return err
		}
	}
	return p.Store.SaveSetting(ctx, name, record)
}

// reportOutage returns the issue's number, or 0 where issues are disabled.
func (p *Publisher) reportOutage(ctx context.Context, repo string, stuck []task.Task) (int, error) {
	draft := github.IssueDraft{Key: "outage", Label: NeedsHumanLabel}
	pages := make([]describe.Page, len(stuck))
	for i, t := range stuck {
		pages[i] = describe.Page{Task: t, URL: p.Settings.TaskURL(t.ID)}
		draft.Assignee = cmp.Or(draft.Assignee, t.Requester.Login)
		if t.PhaseSince.After(draft.Raised) {
			draft.Raised = t.PhaseSince
		}
	}
	draft.Title, draft.Body = describe.OutageReport(pages)
	out, err := p.posterFor(ctx, repo)
	if err != nil {
		return 0, err
	}
	issue, err := out.ensureIssue(ctx, draft)
	if errors.Is(err, github.ErrIssuesDisabled) {
		for _, page := range pages {
			if err := out.reportWithoutIssue(ctx, page); err != nil {
				return 0, err
			}
		}
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	opened := task.OutageIssueOpened{Link: task.Link{Number: issue.Number, URL: issue.URL}}
	for _, t := range stuck {
		if t.OutageIssue.Number == issue.Number {
			continue
		}
		if _, err := p.Store.Apply(ctx, t.ID, opened); unlessStale(err) != nil {
			return issue.Number, err
		}
	}
	return issue.Number, nil
}
