package publish

import (
	"cmp"
	"context"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/publish/describe"
	"github.com/handoff/handoff/internal/untrusted"
)

// outlet is the one way that text reaches a repository on GitHub. It masks every stored secret.
type outlet struct {
	client *github.Client
	repo   string
	mask   func(string) string
}

func (p *Publisher) outletFor(ctx context.Context, name string) (out outlet, err error) {
	repo, err := p.Store.Repository(ctx, name)
	if err != nil {
		return out, err
	}
	out.client, err = p.Settings.GitHubClient(ctx)
	if err != nil {
		return out, err
	}
	out.repo = repo.Name
	out.mask, err = p.Settings.Masker(ctx, repo)
	return out, err
}

func (o outlet) ensureComment(ctx context.Context, number int, key, body string) error {
	return o.client.EnsureComment(ctx, o.repo, number, key, o.mask(body))
}

func (o outlet) ensureIssue(ctx context.Context, draft github.IssueDraft) (github.Issue, error) {
	draft.Title = o.mask(draft.Title)
	draft.Body = o.mask(draft.Body)
	return o.client.EnsureIssue(ctx, o.repo, draft)
}

func (o outlet) ensurePullRequest(ctx context.Context, draft github.PullRequestDraft) (github.PullRequest, error) {
	draft.Title = o.mask(draft.Title)
	draft.Body = o.mask(draft.Body)
	return o.client.EnsurePullRequest(ctx, o.repo, draft)
}

// reportWithoutIssue puts an escalation's report on the pull request, if there is one. The task's page has it anyway.
func (o outlet) reportWithoutIssue(ctx context.Context, page describe.Page) error {
	number := cmp.Or(page.PullRequest.Number, page.Issue.Number)
	if number == 0 {
		return nil
	}
	title, body := page.NeedsHumanReport()
	return o.ensureComment(ctx, number, page.ID+"/needs-human", "# "+untrusted.Literal(title)+"\n\n"+body)
}
