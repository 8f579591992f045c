package branch

import (
	"context"

	"github.com/handoff/handoff/internal/task"
)

// Subject returns the subject of a commit that Handoff makes, in the form of the branch's other subjects. A team's
// check of commit messages then accepts it too.
func (b *Branch) Subject(ctx context.Context, t task.Task, kind task.CommitType, text string) (string, error) {
	own, err := b.Mirror.Subjects(ctx, t.DiffBase()+".."+t.Tip())
	if err != nil {
		return "", err
	}
	var base []string
	if len(own) == 0 {
		base, err = b.Mirror.Subjects(ctx, t.DiffBase())
	}
	return t.SubjectLike(own, base, kind, text), err
}

// ownSummary returns the summary of a commit that Handoff makes. Its subject is a heading, so that it is never taken
// for prose.
func (b *Branch) ownSummary(
	ctx context.Context, t task.Task, kind task.CommitType, text, body string,
) (string, error) {
	subject, err := b.Subject(ctx, t, kind, text)
	return "# " + subject + "\n\n" + body, err
}
