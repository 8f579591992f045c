package publish

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
)

const maxHoldReasons = 5

// reasonsToHold says why a push must wait for a writer. A credential holds it whatever PushApproval says, because a
// push cannot be taken back.
func (p *Publisher) reasonsToHold(ctx context.Context, b *branch.Branch, t task.Task) ([]string, error) {
	if t.ApprovedSHA == t.HeadSHA {
		return nil, nil
	}
	leaks, err := b.LeaksInPush(ctx, t)
	if err != nil {
		return nil, err
	}
	others, err := p.reasonsInSettings(ctx, b, t)
	return append(branch.HoldReasons(leaks), others...), err
}

// reasonsInSettings applies the repository's rule on approving pushes. Unlike Copilot's, our pushes start
// workflows at once, with the repository's secrets.
func (p *Publisher) reasonsInSettings(
	ctx context.Context, b *branch.Branch, t task.Task,
) (reasons []string, err error) {
	switch b.Repo.Rules.PushApproval {
	case task.ApproveNever:
		return nil, nil
	case task.ApproveAlways:
		return []string{"This repository's settings ask for approval of every push."}, nil
	}
	// The push carries every commit since the last push, so a change that a later commit undid still counts.
	changed, err := b.Mirror.TouchedPaths(ctx, cmp.Or(t.PushedSHA, t.WorkBase()), t.HeadSHA)
	if err != nil {
		return nil, err
	}
	changesCI := func(path string) bool {
		if isGitHubActions(path) {
			return t.OnGitHub
		}
		return repoconfig.IsCI(path)
	}
	otherCI, err := repoconfig.OtherCI(b.Mirror.Tree(ctx, t.HeadSHA))
	if err != nil {
		return nil, err
	}
	isOnDisk := git.Remote{URL: b.Repo.GitURL}.IsLocal() // No host tells a CI service of such a push.
	if i := slices.IndexFunc(changed, changesCI); i >= 0 {
		reasons = append(reasons, "It changes "+untrusted.Line(changed[i], 200)+".")
	} else if otherCI != "" && !isOnDisk {
		reasons = append(reasons, "It may start the CI service of "+otherCI+", whose secrets Handoff cannot see.")
	}
	if !t.OnGitHub {
		return reasons, nil
	}
	if t.Outsider {
		reasons = append(reasons, "The task has text by someone without write access.")
	}
	risks, err := p.workflowRisks(ctx, b, t)
	reasons = append(reasons, risks...)
	return reasons[:min(len(reasons), maxHoldReasons)], err
}

func isGitHubActions(path string) bool {
	path = strings.ToLower(path) + "/"
	return path == ".github/" || strings.HasPrefix(path, ".github/workflows/") ||
		strings.HasPrefix(path, ".github/actions/")
}

// workflowRisks finds workflows that would run the agent's code with secrets or a write token. It reads the commit's
// workflows and those on the base's current tip, since a pull request runs both.
func (p *Publisher) workflowRisks(ctx context.Context, b *branch.Branch, t task.Task) (risks []string, err error) {
	client, err := p.Settings.GitHubClient(ctx)
	if err != nil {
		return nil, err
	}
	repo, err := client.Repository(ctx, t.Repo)
	if err != nil {
		return nil, err
	}
	tip, err := b.Fetch(ctx, repo.DefaultBranch)
	if err != nil {
		return nil, err
	}
	base := tip
	if t.BaseRef != repo.DefaultBranch {
		_, base, err = b.FetchBase(ctx, t.BaseRef)
	}
	commits := []string{t.HeadSHA}
	if err == nil && base != t.BaseSHA {
		commits = append(commits, base)
	} else if err != nil && !errors.Is(err, git.ErrNoBranch) {
		return nil, err
	}
	onDefault := b.Mirror.Tree(ctx, tip)
	var askErr error
	push := repoconfig.Push{
		Branch:  t.HeadRef,
		Base:    t.BaseRef,
		Default: onDefault,
		TokenWrites: sync.OnceValue(func() (writes bool) {
			writes, askErr = client.WorkflowTokenWrites(ctx, t.Repo)
			return writes
		}),
	}
	for _, commit := range commits {
		tree := b.Mirror.Tree(ctx, commit)
		for _, risk := range repoconfig.WorkflowRisks(tree, push) {
			risk = untrusted.Line(risk, 300)
			if !slices.Contains(risks, risk) {
				risks = append(risks, risk)
			}
		}
		if err := errors.Join(askErr, tree.Err(), onDefault.Err()); err != nil {
			return nil, err
		}
	}
	return risks, nil
}
