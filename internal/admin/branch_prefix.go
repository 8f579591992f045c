package admin

import (
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
)

// otherRef matches the starts of names that git would read as something other than a local branch.
var otherRef = lazyregexp.New(`^(refs|heads|tags|remotes|origin|HEAD)/`)

// checkBranchPrefix refuses a prefix that makes invalid names, or under which the default branch would count as one of
// Handoff's own.
func checkBranchPrefix(repo store.Repository) error {
	const field = "branch_prefix"
	prefix := repo.Rules.BranchPrefix
	switch {
	case prefix == "":
		return nil
	case !git.IsBranchName(task.BranchName(prefix, "", "0")), otherRef.MatchString(prefix),
		untrusted.Visible(prefix) != prefix:
		return refuse.Input(field, "The prefix %q cannot start a branch's name. Use one such as %s.", prefix,
			task.DefaultBranchPrefix)
	// Git cannot have both a branch and a folder of branches with the same name.
	case strings.HasPrefix(repo.DefaultBranch, prefix), strings.HasPrefix(prefix, repo.DefaultBranch+"/"):
		return refuse.Input(field, "The prefix %q overlaps the default branch, %s. Use one such as %s.", prefix,
			repo.DefaultBranch, task.DefaultBranchPrefix)
	}
	return nil
}
