package git

import (
	"context"
	"strings"
)

// Subjects returns the subjects of the 20 newest commits in a range, such as "a..b". It leaves out merges, and what
// they brought in.
func (m *Mirror) Subjects(ctx context.Context, commits string) ([]string, error) {
	listing, err := m.git(ctx, "log", "--first-parent", "--no-merges", "--max-count=20", "--format=%s",
		"--end-of-options", commits)
	return strings.FieldsFunc(listing, func(r rune) bool { return r == '\n' }), err
}

// MessagesMention reports whether the message of a commit in a range contains any of the texts.
func (m *Mirror) MessagesMention(ctx context.Context, commits string, texts ...string) (bool, error) {
	args := []string{"rev-list", "--max-count=1", "--fixed-strings"}
	for _, text := range texts {
		args = append(args, "--grep="+text)
	}
	found, err := m.git(ctx, append(args, "--end-of-options", commits)...)
	return found != "", err
}

// MergeCommit is a commit with two parents.
type MergeCommit struct{ SHA, Ours, Theirs string }

// Merges lists the merge commits in a range, newest first.
func (m *Mirror) Merges(ctx context.Context, commits string) (merges []MergeCommit, _ error) {
	listing, err := m.git(ctx, "rev-list", "--merges", "--parents", "--end-of-options", commits)
	for line := range strings.Lines(listing) {
		if ids := strings.Fields(line); len(ids) == 3 {
			merges = append(merges, MergeCommit{SHA: ids[0], Ours: ids[1], Theirs: ids[2]})
		}
	}
	return merges, err
}
