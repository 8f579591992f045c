package publish

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/publish/describe"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
)

// NeedsHumanLabel marks escalation issues.
const NeedsHumanLabel = "needs-human"

// carryOut makes the remote match the task in one respect. Every case is safe to repeat.
func (p *Publisher) carryOut(ctx context.Context, lease *store.Lease, t task.Task, kind task.Publish) error {
	switch kind {
	case task.SaveWork:
		return p.saveStoppedWork(ctx, lease)
	case task.Push:
		return p.push(ctx, lease, t)
	}
	ctx = github.Fenced(ctx, lease.Confirm)
	out, err := p.posterFor(ctx, t.Repo)
	if err != nil {
		return err
	}
	page := describe.Page{Task: t, URL: p.Settings.TaskURL(t.ID)}
	page.Proposals, err = p.Store.Proposals(ctx, t)
	if err != nil {
		return err
	}
	switch kind {
	case task.Acknowledge:
		if err := out.client.EnsureEyes(ctx, t.Repo, t.Issue.Number); err != nil {
			return err
		}
		return out.ensureComment(ctx, t.Issue.Number, t.ID, page.IssueComment())
	case task.Reply:
		return reply(ctx, lease, out, page)
	case task.ReviewThreads:
		return p.postThreads(ctx, lease, out, t)
	case task.PullRequest:
		return p.pullRequest(ctx, lease, out, page)
	case task.RequestReview:
		return p.requestReview(ctx, out, t)
	case task.NeedsHumanIssue:
		return needsHumanIssue(ctx, lease, out, page)
	case task.CloseNeedsHumanIssue:
		if t.Escalation != nil {
			return task.ErrStale
		}
		return out.client.CloseIssue(ctx, t.Repo, t.NeedsHumanIssue.Number)
	}
	return fmt.Errorf("unknown publication %q", kind)
}

// reply answers each request on GitHub. An issue or pull request that refuses the reply for good, such as a locked one,
// does not keep the others from theirs.
func reply(ctx context.Context, lease *store.Lease, out poster, page describe.Page) error {
	var refused error
	for _, request := range page.GitHubRequests() {
		page.GitHubRequest = request
		err := out.ensureComment(ctx, request.Number, page.ID+"/"+request.Key, page.ReplyComment())
		if err != nil && fault.Of(err).Kind != fault.Deterministic {
			return err
		}
		refused = errors.Join(refused, err)
	}
	if err := apply(ctx, lease, task.Replied{PhaseSince: page.PhaseSince}); err != nil {
		return err
	}
	return refused
}

func (p *Publisher) push(ctx context.Context, lease *store.Lease, t task.Task) error {
	if t.HeadSHA == t.PushedSHA || t.Phase == task.Merged || t.Hold != nil {
		return task.ErrStale
	}
	b, err := p.Branches.Open(ctx, t)
	if err != nil {
		return err
	}
	if err := p.recordOwners(ctx, lease, b, t); err != nil {
		return err
	}
	reasons, err := p.reasonsToHold(ctx, b, t)
	if err != nil {
		return err
	}
	if len(reasons) > 0 {
		held := task.PushHeld{Hold: task.Hold{Commit: t.HeadSHA, Reasons: reasons}}
		return announce(ctx, lease, held, "push_held", "Held %s for approval. %s", task.Short(t.HeadSHA),
			strings.Join(reasons, " "))
	}
	if err := p.leaveMergeQueue(ctx, lease, t); err != nil {
		return err
	}
	t, pushErr := signAndPush(ctx, lease, b, t)
	if pushErr != nil && fault.Of(pushErr).Kind == fault.Deterministic {
		if err := apply(ctx, lease, task.PushRefused{Commit: t.HeadSHA}); err != nil {
			return err
		}
	}
	if pushErr != nil {
		return pushErr
	}
	return announce(ctx, lease, task.Pushed{Commit: t.HeadSHA}, "push", "Pushed %s to %s.", task.Short(t.HeadSHA),
		t.HeadRef)
}

// changes returns the files that the pushed work changes, and those of its base.
func (p *Publisher) changes(ctx context.Context, t task.Task) ([]string, *git.Tree, error) {
	b, err := p.Branches.Open(ctx, t)
	if err != nil {
		return nil, nil, err
	}
	paths, err := b.Mirror.ChangedPaths(ctx, t.DiffBase(), t.Delivered())
	return paths, b.Mirror.Tree(ctx, t.Target()), err
}

func (p *Publisher) pullRequest(ctx context.Context, lease *store.Lease, out poster, page describe.Page) error {
	if page.Phase.Over() && !page.PullRequest.Exists() {
		return task.ErrStale
	}
	files, base, err := p.changes(ctx, page.Task)
	if err != nil {
		return err
	}
	page.Files = files
	page.Template = repoconfig.PullRequestTemplate(base)
	title, body := page.PullRequestText()
	draft := github.PullRequestDraft{Head: page.HeadRef, Base: page.BaseRef, Title: title, Body: body}
	draft.Number = page.PullRequest.Number
	draft.Commit = page.HeadSHA
	for _, own := range page.OwnTitles() {
		draft.Replaces = append(draft.Replaces, own, untrusted.Inert(own))
	}
	pull, err := out.ensurePullRequest(ctx, draft)
	if github.IsBaseMissing(err) {
		return p.followMergedBase(ctx, lease, page.Task, err)
	}
	if err != nil || page.Phase.Over() {
		return err
	}
	opened := task.PullRequestOpened{Link: task.Link{ID: pull.ID, Number: pull.Number, URL: pull.URL}}
	err = unlessStale(announce(ctx, lease, opened, "pull_request", "Opened pull request #%d.", pull.Number))
	if err != nil || pull.Title != out.mask(title) {
		return err
	}
	return apply(ctx, lease, task.TitlePublished{Title: pull.Title})
}

// requestReview asks the code owners and the requester. GitHub would ask code owners only once the draft is ready.
func (p *Publisher) requestReview(ctx context.Context, out poster, t task.Task) error {
	if t.Phase != task.InReview {
		return task.ErrStale
	}
	files, base, err := p.changes(ctx, t)
	if err != nil {
		return err
	}
	reviewers := repoconfig.CodeOwners(base, files)
	if t.Requester.Login != "" {
		reviewers = append(reviewers, t.Requester.Login)
	}
	if len(reviewers) == 0 {
		if err := base.Err(); err != nil {
			return err
		}
		return task.ErrStale
	}
	return out.client.RequestReviewers(ctx, t.Repo, t.PullRequest.Number, reviewers)
}

func needsHumanIssue(ctx context.Context, lease *store.Lease, out poster, page describe.Page) error {
	draft := github.IssueDraft{
		Key: page.ID, Label: NeedsHumanLabel, Assignee: page.Requester.Login, Raised: page.PhaseSince,
		Since: page.CreatedAt.AddDate(0, 0, -1), // A day allows for any difference between the clocks.
	}
	var issue github.Issue
	var err error
	switch {
	case page.Escalation != nil && !page.InOutage():
		draft.Title, draft.Body = page.NeedsHumanReport()
		issue, err = out.ensureIssue(ctx, draft)
		if errors.Is(err, github.ErrIssuesDisabled) {
			return out.reportWithoutIssue(ctx, page)
		}
	case !page.NeedsHumanIssue.Exists():
		// The task no longer needs the issue. An earlier try whose response was lost may have opened it anyway, so find
		// it in order to close it.
		issue, err = out.client.FindIssue(ctx, page.Repo, draft)
	}
	if err != nil {
		return err
	}
	if issue.Number == 0 {
		return task.ErrStale
	}
	opened := task.NeedsHumanIssueOpened{Link: task.Link{Number: issue.Number, URL: issue.URL}}
	return unlessStale(announce(ctx, lease, opened, "needs_human_issue", "Opened needs-human issue #%d.", issue.Number))
}

// announce stores a fact and a line for the log. If the fact is stale, neither is stored.
func announce(ctx context.Context, lease *store.Lease, fact task.Fact, infoType, format string, args ...any) error {
	info := event.New(event.SessionInfo{InfoType: infoType, Message: fmt.Sprintf(format, args...)})
	_, err := lease.Save(ctx, store.Progress{Events: []event.Event{info}, Fact: fact})
	return err
}
