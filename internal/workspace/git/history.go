package git

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// sealedDepth is how many generations of history a sealed mirror gets.
const sealedDepth = 500

// MergedChange is a commit of a branch's first-parent history.
type MergedChange struct {
	Commit, Parent string
	// Paths lists the files that differ from the first parent's.
	Paths []string
}

// MergedChanges returns up to limit changes that led to a commit, the newest first. A merge counts as one change.
func (m *Mirror) MergedChanges(ctx context.Context, tip string, limit int) (changes []MergedChange, _ error) {
	// No path starts with a slash, so one marks a commit's line.
	listing, err := m.git(ctx, "log", "--first-parent", "--diff-merges=first-parent", "--min-parents=1", "-z",
		"--name-only", "--no-renames", "--format=/%H %P", "--max-count="+strconv.Itoa(limit), "--end-of-options", tip)
	if err != nil {
		return nil, err
	}
	for _, item := range splitNUL(listing) {
		if header, isHeader := strings.CutPrefix(item, "/"); isHeader {
			ids := strings.Fields(header)
			changes = append(changes, MergedChange{Commit: ids[0], Parent: ids[1]})
		} else {
			last := &changes[len(changes)-1]
			last.Paths = append(last.Paths, strings.TrimPrefix(item, "\n"))
		}
	}
	return changes, nil
}

// Messages returns a commit's message and, for a merge, those of up to 20 commits that it brought in.
func (m *Mirror) Messages(ctx context.Context, parent, commit string) ([]string, error) {
	listing, err := m.git(ctx, "log", "-z", "--topo-order", "--format=%B", "--max-count=21", "--end-of-options",
		parent+".."+commit)
	return splitNUL(listing), err
}

// Seal makes a mirror in an empty directory that has a commit, its history and their tags, and no later object. The new
// mirror fetches from no remote. The caller removes the directory.
func (m *Mirror) Seal(ctx context.Context, dir, commit string) (*Mirror, error) {
	sealed := &Mirror{dir: dir + "/sealed.git", isSealed: true}
	if _, err := sealed.git(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return nil, err
	}
	if err := sealed.Take(ctx, m, commit); err != nil {
		return nil, err
	}
	return sealed, sealed.makeReadable()
}

// Take copies a commit and its history from another mirror.
func (m *Mirror) Take(ctx context.Context, from *Mirror, commit string) error {
	_, err := m.git(ctx, "fetch", "--quiet", "--no-write-fetch-head", "--depth="+strconv.Itoa(sealedDepth), "--",
		from.dir, commit+":refs/taken/"+commit)
	if err != nil {
		return fmt.Errorf("copying the history of %s: %w", commit, err)
	}
	return nil
}

// IsSealed reports whether Seal made the mirror.
func (m *Mirror) IsSealed() bool { return m.isSealed }
