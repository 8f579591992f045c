package branch

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/publish/describe"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
)

// landingTries is how often a merge is made again because someone pushed to the base meanwhile.
const landingTries = 4

// ErrUnchecked means that a merge would give the base files that the repository's checks have not run on.
var ErrUnchecked = errors.New("the checks have not run on the merged result")

// Candidate is the merge of a task's commit into the newest commit of its base. Only the mirror has it.
type Candidate struct {
	task.Landing
	// Tree is the merged files. It is empty if there are conflicts, or if the base already has the task's commit.
	Tree      string
	Conflicts []string
	// NeedsChecks means that the repository has checks, and that Tree differs from the task's own files.
	NeedsChecks bool
}

// Land merges the task's commit into its base on the remote, with a person as the author. If files conflict, it returns
// them instead. If the result needs checks, it must be the tree passed, or Land returns ErrUnchecked.
// It is safe to repeat: a commit that the base already has is not merged again.
func (b *Branch) Land(
	ctx context.Context, t task.Task, by task.Person, passed string,
) (none task.Landing, conflicts []string, _ error) {
	remote, err := b.settings.Remote(ctx, b.Repo)
	if err != nil {
		return none, nil, err
	}
	for range landingTries {
		merge, err := b.Candidate(ctx, t, by)
		if err != nil || merge.Tree == "" {
			return merge.Landing, merge.Conflicts, err
		}
		if merge.NeedsChecks && merge.Tree != passed {
			return none, nil, ErrUnchecked
		}
		err = b.Mirror.PushMerge(ctx, remote, t.BaseRef, merge.Commit, merge.Before)
		if !errors.Is(err, git.ErrMoved) {
			return merge.Landing, nil, err
		}
	}
	return none, nil, fault.Permanent("Try again.", "%s kept moving while Handoff pushed to it", t.BaseRef)
}

// Candidate fetches the base, and makes the merge that Land would push.
func (b *Branch) Candidate(ctx context.Context, t task.Task, by task.Person) (merge Candidate, err error) {
	base, err := b.Fetch(ctx, t.BaseRef)
	if err != nil {
		return merge, err
	}
	if b.Mirror.IsAncestor(ctx, t.HeadSHA, base) {
		merge.Commit, merge.Before, err = b.Mirror.MergeOf(ctx, t.HeadSHA, base)
		return merge, err
	}
	if err := b.RequireAllShown(ctx, t, base); err != nil {
		return merge, err
	}
	tree, conflicts, err := b.Mirror.MergeCommits(ctx, base, t.HeadSHA)
	if err != nil || len(conflicts) > 0 {
		return Candidate{Conflicts: conflicts}, err
	}
	own, err := b.Mirror.TreeOf(ctx, t.HeadSHA)
	if err != nil {
		return merge, err
	}
	subject, err := b.Subject(ctx, t, task.Chore, "Merge branch '"+t.HeadRef+"'")
	if err != nil {
		return merge, err
	}
	author := git.Identity{Name: by.Name, Email: by.Email, SigningKey: b.settings.Env.SigningKey}
	commit, _, err := b.Mirror.Commit(ctx, tree, []string{base, t.HeadSHA}, author, b.mergeMessage(t, subject, by))
	return Candidate{
		Landing:     task.Landing{Before: base, Commit: commit},
		Tree:        tree,
		NeedsChecks: len(b.Repo.Rules.Checks) > 0 && tree != own,
	}, err
}

func (b *Branch) mergeMessage(t task.Task, subject string, by task.Person) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n%s\n\nAgent-Logs-Url: %s\n", subject, untrusted.Line(t.Title, 200),
		b.settings.TaskURL(t.ID))
	for _, approval := range t.Approvals() {
		fmt.Fprintf(&text, "Reviewed-by: %s <%s>\n", approval.By.Name, approval.By.Email)
	}
	if b.Repo.Rules.SignOff {
		text.WriteString(describe.Trailer("Signed-off-by", by))
	}
	return text.String()
}
