package publish

import (
	"cmp"
	"context"

	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/publish/describe"
	"github.com/handoff/handoff/internal/secret/scan"
	"github.com/handoff/handoff/internal/untrusted"
)

// poster is the only way that this package sends text to GitHub. It masks every stored secret, and what
// has the shape of a credential.
type poster struct {
	client *github.Client
	repo   string
	mask   func(string) string
}

func (p *Publisher) posterFor(ctx context.Context, name string) (out poster, err error) {
	repo, err := p.Store.Repository(ctx, name)
	if err != nil {
		return out, err
	}
	out.client, err = p.Settings.GitHubClient(ctx)
	if err != nil {
		return out, err
	}
	out.repo = repo.Name
	maskStored, err := p.Settings.Masker(ctx, repo)
	out.mask = func(text string) string { return scan.Mask(maskStored(text)) }
	return out, err
}

func (p poster) ensureComment(ctx context.Context, number int, key, body string) error {
	return p.client.EnsureComment(ctx, p.repo, number, key, p.mask(body))
}

func (p poster) ensureIssue(ctx context.Context, draft github.IssueDraft) (github.Issue, error) {
	draft.Title = p.mask(draft.Title)
	draft.Body = p.mask(draft.Body)
	return p.client.EnsureIssue(ctx, p.repo, draft)
}

func (p poster) ensurePullRequest(ctx context.Context, draft github.PullRequestDraft) (github.PullRequest, error) {
	draft.Title = p.mask(draft.Title)
	draft.Body = p.mask(draft.Body)
	return p.client.EnsurePullRequest(ctx, p.repo, draft)
}

// reportWithoutIssue puts an escalation's report on the pull request, if there is one. The task's page has it anyway.
func (p poster) reportWithoutIssue(ctx context.Context, page describe.Page) error {
	number := cmp.Or(page.PullRequest.Number, page.Issue.Number)
	if number == 0 {
		return nil
	}
	title, body := page.NeedsHumanReport()
	return p.ensureComment(ctx, number, page.ID+"/needs-human", "# "+untrusted.Literal(title)+"\n\n"+body)
}
