package resource

import (
	"context"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/handoff/handoff/internal/task"
)

// BranchList has the branches that a task can start from.
type BranchList struct {
	Branches []string `json:"branches" doc:"The default branch first, and tasks' branches last. Up to 1,000"`
}

// ListBranches asks a repository's remote for its branches.
func (s *Service) ListBranches(ctx context.Context, repo string) (BranchList, error) {
	branches, err := s.tasks.Branches(ctx, repo)
	return BranchList{branches}, err
}

// CheckoutCommand returns the shell command that checks a task's branch out in a clone, or updates it there. It is
// empty if there is no such branch to look at. It names the remote "origin", because an address may hold a credential.
func CheckoutCommand(t task.Task) string {
	branch, err := syntax.Quote(t.HeadRef, syntax.LangPOSIX)
	looksLikeOption := strings.HasPrefix(t.HeadRef, "-")
	if err != nil || looksLikeOption || t.PushedSHA == "" || t.Phase == task.Merged {
		return ""
	}
	return "git fetch origin " + branch + " && git switch " + branch + " && git merge --ff-only FETCH_HEAD"
}
