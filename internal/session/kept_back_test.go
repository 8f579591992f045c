package session

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

var goOn = task.MessageReceived{Message: task.Message{Text: "Go on", Author: "Ada"}}

// stop stops the task, and saves its work as the publisher does.
func (d *fixture) stop() branch.Unfinished {
	before := d.Task()
	saved, err := d.s.branch.CommitUnfinished(d.t.Context(), before)
	require.NoError(d.t, err)
	require.NoError(d.t, d.s.save(d.t.Context(), store.Progress{Checkpoint: saved.Checkpoint}))
	d.Apply(task.StopRequested{},
		task.WorkSaved{Before: before.HeadSHA, Commit: saved.Head, KeptBack: saved.WhyNot})
	return saved
}

func TestARefusalOutlastsAMessageAndIsRepeatedOnlyAtTheNextCommit(t *testing.T) {
	t.Parallel()
	d := newFixture(t, map[string]string{
		"hooks/pre-commit": "#!/bin/sh\ngrep -q TODO a.txt && echo 'No TODO, please' && exit 1\nexit 0\n",
	})
	d.turn("chmod +x hooks/*; git config core.hooksPath hooks; echo TODO > a.txt")
	require.NotEmpty(t, d.finish())
	require.Empty(t, d.finish())
	d.Apply(goOn)
	assert.Equal(t, []task.Message{goOn.Message}, d.Task().Inbox)
	d.takeOver()
	d.turn("touch other")
	assert.Equal(t, branch.Unfinished{WhyNot: "The repository's git hooks refused the commit."}, d.stop())

	d.Apply(goOn)
	d.takeOver()
	d.turn("rm other")
	assert.Contains(t, d.finish(), "No TODO, please")
	d.turn("echo fine > a.txt")
	require.Empty(t, d.finish())
	assert.Equal(t, task.CommitState{}, d.Task().CommitState)
}

func TestAStopCommitsAMergeOfTheBaseThatTheAgentHasConcluded(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"merge", "rebase"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			d := newFixture(t, twoFiles)
			d.turn("echo mine > a.txt")
			require.Empty(t, d.finish())
			first := d.Task().HeadSHA
			d.revise()
			tip := d.moveBase(map[string]string{"theirs.txt": "theirs\n"})
			d.turn("git " + command + " origin/main; touch new.txt")

			require.Empty(t, d.stop().WhyNot)
			assert.True(t, d.Task().CanUpdateBranch())
			d.Apply(goOn)
			d.takeOver()
			assert.Equal(t, first+" "+tip, d.sh("git log -1 --format=%P HEAD~"))
			finished, err := d.s.lastFinishedCommit(t.Context())
			require.NoError(t, err)
			assert.Equal(t, first, finished, "no hook has seen the merge")
		})
	}
}

func TestAStopKeepsBackAConflictThatHasNoMarkers(t *testing.T) {
	d := mergingBase(t)
	d.turn("echo both > a.txt")
	assert.Contains(t, d.stop().WhyNot, "middle of a git operation")
	assert.Contains(t, d.Task().WhyNotVerified(), "not committed")
}

// inspect flags the task's head, as the checks and the publisher do.
func (d *fixture) inspect() {
	_, inspected, err := d.s.branch.Inspect(d.t.Context(), d.Task())
	require.NoError(d.t, err)
	d.Apply(inspected.Fact)
}

const sixLines = "one\ntwo\nthree\nfour\nfive\nsix\n"

func TestAMergeCommitHasOnlyTheResolutionAndARebaseKeepsTheRest(t *testing.T) {
	t.Parallel()
	for name, edit := range map[string]string{
		"far from the conflict": "/five/d; $a one",
		"next to the conflict":  "s/two/TWO/",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const resolve = "sed -i '/^<<<</,/^>>>>/c both' a.txt"
			d := newFixture(t, map[string]string{"a.txt": sixLines})
			d.turn("sed -i s/one/mine/ a.txt")
			require.Empty(t, d.finish())
			d.revise()
			d.moveBase(map[string]string{"a.txt": strings.Replace(sixLines, "one", "theirs", 1)})
			d.turn("git merge origin/main || " + resolve + "; sed -i '" + edit + "' a.txt; git commit -qam merge")
			want := d.sh("cat a.txt")
			require.Empty(t, d.finish())
			d.Apply(task.StopRequested{}, goOn)
			d.takeOver()
			assert.Equal(t, strings.Replace(sixLines, "one", "both", 1), d.sh("git show HEAD~:a.txt")+"\n")

			d.moveBase(map[string]string{"later.txt": "later\n"})
			d.turn("git rebase origin/main || { " + resolve + "; git add -u; git rebase --continue; }")
			assert.Equal(t, want, d.sh("cat a.txt"))
		})
	}
}

func TestAConcludedMergeStaysConcludedAfterARefusal(t *testing.T) {
	t.Parallel()
	d := newFixture(t, map[string]string{"hooks/pre-commit": "#!/bin/sh\ntest ! -e bad\n"})
	d.turn("chmod +x hooks/*; git config core.hooksPath hooks; touch good")
	require.Empty(t, d.finish())
	d.revise()
	d.moveBase(map[string]string{"theirs.txt": "theirs\n"})
	d.turn("git merge origin/main; touch bad")
	require.NotEmpty(t, d.finish())
	require.Empty(t, d.finish())
	assert.True(t, d.Task().Uncommitted)

	d.Apply(goOn)
	d.takeOver()
	d.turn("true")
	assert.Equal(t, "A  bad", d.sh("git status -s"))
	assert.Contains(t, d.stop().WhyNot, "hooks refused")
}

func TestALostEditOfAPersonsMergeCommitIsAConcern(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	d := newFixture(t, twoFiles)
	d.turn("echo mine > a.txt")
	require.Empty(t, d.finish())
	d.revise()
	parents := []string{d.Task().HeadSHA, d.moveBase(map[string]string{"theirs.txt": "theirs\n"})}
	lost := d.turn("git merge origin/main").Tree
	whole := d.turn("echo edited > b.txt").Tree
	merge, _, err := d.s.branch.Mirror.Commit(ctx, whole, parents, git.Identity{Name: "A", Email: "a@a.test"}, "Merge")
	require.NoError(t, err)

	concerns, err := d.s.branch.Concerns(ctx, d.Task().Following(merge), whole, true)
	require.NoError(t, err)
	assert.Empty(t, concerns)
	concerns, err = d.s.branch.Concerns(ctx, d.Task().Following(merge), lost, true)
	require.NoError(t, err)
	require.Len(t, concerns, 1)
	assert.Contains(t, concerns[0].Output, "+edited")
}
