package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
	"github.com/handoff/handoff/internal/workspace/git"
)

// LastReview stands in a Range for the commit that the person last reviewed.
const LastReview = "last-review"

// Range selects a part of a task's changes. The zero Range is all of them.
type Range struct {
	// Since is a commit of the task, LastReview, or empty for the base.
	Since string
	// Until is a commit of the task, or empty for its newest files.
	Until string
}

// Changes is a task's diff as it is shown to one person.
type Changes struct {
	store.Diff
	// Range has the full names of the commits. Since is empty if the person asked for a last review and has none.
	Range Range
	// Reviewed is the commit that the person last reviewed, if any.
	Reviewed string
	// Old and New are the trees or commits whose lines the diff numbers.
	Old, New string
}

// Changes returns the task's changes in a range.
func (s *Service) Changes(ctx context.Context, by store.User, t task.Task, wanted Range) (c Changes, err error) {
	person, err := s.Access.PersonOf(ctx, by)
	if err != nil {
		return c, err
	}
	c.Reviewed = t.LastReviewedBy(person)
	if wanted.Since == LastReview {
		wanted.Since = c.Reviewed
	}
	last, err := s.Store.LastCheckpoint(ctx, t.ID)
	if err != nil {
		return c, err
	}
	if wanted == (Range{}) {
		c.Old = t.DiffBase()
		c.New = cmp.Or(last.Tree, t.Tip())
		c.Diff, err = s.Store.Diff(ctx, t.ID)
		return c, err
	}
	b, err := s.Branches.Open(ctx, t)
	if err != nil {
		return c, unreadable(err)
	}
	c.Range, err = resolve(ctx, b, t, wanted, c.Reviewed)
	if err != nil {
		return c, err
	}
	err = c.compare(ctx, b, t, last.Tree)
	return c, unreadable(err)
}

// compare fills in the diff of c.Range. newest is the tree of the task's last checkpoint, unless that has expired.
func (c *Changes) compare(ctx context.Context, b *branch.Branch, t task.Task, newest string) (err error) {
	later := branch.Version{Tree: newest, Base: t.DiffBase()}
	if c.Range.Until != "" || newest == "" {
		later, err = b.VersionAt(ctx, t, cmp.Or(c.Range.Until, t.Tip()))
		if err != nil {
			return err
		}
	}
	earlier, err := b.VersionAt(ctx, t, cmp.Or(c.Range.Since, later.Base))
	if err != nil {
		return err
	}
	c.New = later.Tree
	c.Diff, c.Old, err = b.Since(ctx, t, earlier, later)
	return err
}

// resolve gives a range's commits their full names. It refuses commits that are not the task's, since the mirror also
// holds other tasks' work.
func resolve(ctx context.Context, b *branch.Branch, t task.Task, wanted Range, reviewed string) (Range, error) {
	commits, err := b.Commits(ctx, t)
	if err != nil {
		return wanted, unreadable(err)
	}
	var known []string
	for _, commit := range commits {
		known = append(known, commit.SHA)
	}
	if reviewed != "" && b.Require(ctx, t, []string{reviewed}) == nil && b.Mirror.Has(ctx, reviewed) {
		known = append(known, reviewed) // A rebase may have taken it off the branch.
	}
	var full Range
	full.Since, err = fullName("since", wanted.Since, known)
	if err != nil {
		return full, err
	}
	full.Until, err = fullName("until", wanted.Until, known)
	return full, err
}

func fullName(field, name string, known []string) (string, error) {
	if name == "" {
		return "", nil
	}
	i := slices.IndexFunc(known, func(sha string) bool { return strings.HasPrefix(sha, strings.ToLower(name)) })
	if i < 0 || len(name) < len(task.Short(known[i])) {
		return "", refuse.Input(field, "The task's branch has no commit %q. Choose one from its list of commits.",
			untrusted.Line(name, 64))
	}
	return known[i], nil
}

// Commits lists the commits that a Range can name, newest first.
func (s *Service) Commits(ctx context.Context, t task.Task) ([]git.LoggedCommit, error) {
	if t.BaseSHA == "" {
		return nil, nil
	}
	b, err := s.Branches.Open(ctx, t)
	if err != nil {
		return nil, unreadable(err)
	}
	commits, err := b.Commits(ctx, t)
	return commits, unreadable(err)
}

func unreadable(err error) error { return refuse.IfKnown("the branch could not be read", err) }
