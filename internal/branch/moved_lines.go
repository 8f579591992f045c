package branch

import (
	"context"

	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/task"
)

// Moves returns the changes between two commits, through which patch.Follow finds a line again. They are not known if
// the diff is too large, or if the earlier commit is gone, as it can be after a person's rebase.
func (b *Branch) Moves(ctx context.Context, from, to string) (_ []patch.File, isKnown bool) {
	diff, truncated, err := b.Mirror.Diff(ctx, from, to, MaxDiffBytes)
	if err != nil || truncated {
		return nil, false
	}
	files, err := patch.Parse(diff)
	return files, err == nil
}

// carriedFindings returns the open findings of earlier commits, with the places that they have in the task's head.
func (b *Branch) carriedFindings(ctx context.Context, t task.Task) (carried []task.Finding) {
	byCommit := map[string][]task.Finding{}
	for _, finding := range t.OpenFindings() {
		if commit := finding.LocatedIn(); commit != "" && commit != t.HeadSHA {
			byCommit[commit] = append(byCommit[commit], finding)
		}
	}
	for commit, findings := range byCommit {
		moves, isKnown := b.Moves(ctx, commit, t.HeadSHA)
		if !isKnown {
			continue
		}
		for _, finding := range findings {
			finding.Path, finding.Line = patch.Follow(moves, finding.Path, finding.Line)
			carried = append(carried, finding)
		}
	}
	return carried
}
