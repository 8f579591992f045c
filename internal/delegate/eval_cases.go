package delegate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/eval"
	"github.com/handoff/handoff/internal/evidence"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
)

const (
	maxCasePrompt = 30_000
	// maxLinksFollowed bounds the issues and pull requests that are read for one prompt.
	maxLinksFollowed = 5
)

// CaseChange edits a case. A nil field stays as it is.
type CaseChange struct {
	Prompt  *string `json:"prompt,omitempty"`
	Dropped *bool   `json:"dropped,omitempty" doc:"Whether runs that have not started leave the case out"`
}

// Cases returns a repository's cases, the dropped ones too, in the order of their prompts.
func (s *Evals) Cases(ctx context.Context, name string) ([]eval.Case, error) {
	if _, err := s.Tasks.Repositories.Find(ctx, name); err != nil {
		return nil, err
	}
	tried, err := s.Store.EvalCases(ctx, name)
	cases := []eval.Case{}
	for _, c := range tried {
		if c.Rejection == "" {
			cases = append(cases, c)
		}
	}
	slices.SortFunc(cases, func(a, b eval.Case) int { return cmp.Compare(a.Prompt+a.Commit, b.Prompt+b.Commit) })
	return cases, err
}

// ChangeCase edits a case's prompt, drops the case or takes it back.
func (s *Evals) ChangeCase(ctx context.Context, name, commit string, change CaseChange) (changed eval.Case, _ error) {
	repo, err := s.Store.Repository(ctx, name)
	if err != nil {
		return changed, err
	}
	mask, err := s.Settings.Masker(ctx, repo)
	if err != nil {
		return changed, err
	}
	prompt := ""
	if change.Prompt != nil {
		prompt = mask(strings.TrimSpace(untrusted.Typed(*change.Prompt)))
		if prompt == "" || len(prompt) > maxCasePrompt {
			return changed, refuse.Input("prompt", "A case needs a prompt of at most %s bytes.",
				task.Grouped(maxCasePrompt))
		}
	}
	errUnknown := fmt.Errorf("the case %.60q was %w", commit, store.ErrNotFound)
	if !git.IsObjectID(commit) {
		return changed, errUnknown
	}
	err = s.Store.ChangeEvalCase(ctx, repo.Name, commit, func(c *eval.Case) error {
		if c.Prompt == "" {
			return errUnknown
		}
		c.Prompt = cmp.Or(prompt, c.Prompt)
		c.Dropped = *cmp.Or(change.Dropped, &c.Dropped)
		changed = *c
		return nil
	})
	return changed, err
}

// RealDiff returns the diff of the change that a case replays.
func (s *Evals) RealDiff(ctx context.Context, name string, c eval.Case) (*store.Diff, error) {
	repo, err := s.Store.Repository(ctx, name)
	if err != nil {
		return nil, err
	}
	trial := task.Task{Repo: repo.Name}
	trial.BaseRef = repo.DefaultBranch
	trial.Trial.Commit = c.Commit
	b, err := s.Branches.Open(ctx, trial)
	if err != nil {
		return nil, err
	}
	if err := b.RequireRealChange(ctx, trial); err != nil {
		return nil, err
	}
	return b.Diff(ctx, c.Parent, c.Commit)
}

// promptOf returns the text of the issue that a change is linked to, or else the change's messages.
func (s *Evals) promptOf(ctx context.Context, repo store.Repository, miner task.Task) (string, int, error) {
	b, err := s.Branches.Open(ctx, miner)
	if err != nil {
		return "", 0, err
	}
	if err := b.RequireRealChange(ctx, miner); err != nil {
		return "", 0, err
	}
	messages, err := b.Mirror.Messages(ctx, miner.BaseSHA, miner.Trial.Commit)
	if err != nil {
		return "", 0, err
	}
	prompt := strings.Join(messages, "\n")
	issue, err := s.linkedIssue(ctx, repo, prompt)
	if err != nil {
		return "", 0, err
	}
	if issue.Number != 0 {
		prompt = issue.Title + "\n\n" + untrusted.ForModel(issue.Body)
	}
	mask, err := s.Settings.Masker(ctx, repo)
	if err != nil {
		return "", 0, err
	}
	prompt = untrusted.Clip(mask(strings.TrimSpace(untrusted.Typed(prompt))), maxCasePrompt)
	return cmp.Or(prompt, "The change has no message."), issue.Number, nil
}

// linkedIssue returns the issue that a message, or a pull request that it names, is about. Its number is 0 if there is
// none.
func (s *Evals) linkedIssue(ctx context.Context, repo store.Repository, message string) (github.Issue, error) {
	if !repo.OnGitHub() {
		return github.Issue{}, nil
	}
	client, err := s.Settings.GitHubClient(ctx)
	if err != nil {
		return github.Issue{}, err
	}
	subject, body, _ := strings.Cut(message, "\n")
	numbers := evidence.RequestOfPull(repo.Name, subject, body).Issues
	for i := 0; i < min(len(numbers), maxLinksFollowed); i++ {
		switch issue, err := client.Issue(ctx, repo.Name, numbers[i]); {
		case err != nil && fault.Of(err).Kind == fault.Deterministic: // It was deleted, or is another tracker's.
		case err != nil:
			return issue, err
		case issue.IsPullRequest:
			numbers = append(numbers, evidence.RequestOfPull(repo.Name, issue.Title, issue.Body).Issues...)
		default:
			return issue, nil
		}
	}
	return github.Issue{}, nil
}
