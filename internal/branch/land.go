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

// Land merges the task's commit into its base on the remote, with a person as the author. If files conflict, it returns
// them instead. It is safe to repeat: a commit that the base already has is not merged again.
func (b *Branch) Land(
	ctx context.Context, t task.Task, by task.Person,
) (landing task.Landing, conflicts []string, err error) {
	for range landingTries {
		landing, conflicts, err = b.landOnce(ctx, t, by)
		if !errors.Is(err, git.ErrMoved) {
			return landing, conflicts, err
		}
	}
	return task.Landing{}, nil, fault.Permanent("Try again.", "%s kept moving while Handoff pushed to it", t.BaseRef)
}

func (b *Branch) landOnce(
	ctx context.Context, t task.Task, by task.Person,
) (landing task.Landing, conflicts []string, err error) {
	base, err := b.Fetch(ctx, t.BaseRef)
	if err != nil {
		return landing, nil, err
	}
	if b.Mirror.Between(ctx, "", t.HeadSHA, base) {
		landing.Commit, landing.Before, err = b.Mirror.MergeOf(ctx, t.HeadSHA, base)
		return landing, nil, err
	}
	if err := b.RequireAllShown(ctx, t, base); err != nil {
		return landing, nil, err
	}
	tree, conflicts, err := b.Mirror.MergeCommits(ctx, base, t.HeadSHA)
	if err != nil || len(conflicts) > 0 {
		return landing, conflicts, err
	}
	subject, err := b.Subject(ctx, t, task.Chore, "Merge branch '"+t.HeadRef+"'")
	if err != nil {
		return landing, nil, err
	}
	author := git.Identity{Name: by.Name, Email: by.Email, SigningKey: b.settings.Env.SigningKey}
	merge, _, err := b.Mirror.Commit(ctx, tree, []string{base, t.HeadSHA}, author, b.mergeMessage(t, subject, by))
	if err != nil {
		return landing, nil, err
	}
	remote, err := b.settings.Remote(ctx, b.Repo)
	if err != nil {
		return landing, nil, err
	}
	return task.Landing{Before: base, Commit: merge}, nil, b.Mirror.PushMerge(ctx, remote, t.BaseRef, merge, base)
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
