package branch_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

func TestAnEarlierCommitsTestCountsUnlessItWasRewound(t *testing.T) {
	f := branchtest.New(t, map[string]string{"calc.py": "1\n"})
	work := f.Task()
	withTest := f.Turn(map[string]string{"test_calc.py": "def test_sum():\n    assert total() == 3\n"}).To
	without := f.Turn(map[string]string{"calc.py": "2\n"}, "test_calc.py").To
	b := f.Branch()
	commit := func(tree, parent string) task.Commit {
		author := git.Identity{Name: "Ada", Email: "ada@example.com"}
		sha, _, err := b.Mirror.Commit(t.Context(), tree, []string{parent}, author, "Work")
		require.NoError(t, err)
		return task.Commit{SHA: sha}
	}
	first := commit(withTest, work.BaseSHA)
	sibling := commit(without, work.BaseSHA)
	child := commit(without, first.SHA).SHA

	for name, c := range map[string]struct {
		commits []task.Commit
		flagged bool
	}{
		"by the agent": {[]task.Commit{first, {SHA: child}}, true},
		"by a person":  {[]task.Commit{{SHA: child}}, true},
		"withheld":     {[]task.Commit{{SHA: first.SHA, Replaced: true}, sibling}, true},
		"rewound":      {[]task.Commit{{SHA: first.SHA, Rewound: true}, {SHA: child, Restores: true}}, false},
	} {
		work.Commits = c.commits
		work.HeadSHA = c.commits[len(c.commits)-1].SHA
		report, _, err := b.Inspect(t.Context(), work)
		require.NoError(t, err, name)
		assert.Equal(t, c.flagged, slices.ContainsFunc(report.Flags, task.Flag.Weakens), name)
		if c.flagged {
			assert.Contains(t, report.Flags[0].Detail, "test_sum", name)
		}
	}
}
