package session

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

var goOn = task.MessageReceived{Message: task.Message{Text: "Go on", Author: "Ada"}}

// stop stops the task, and saves its work as the publisher does.
func (d *fixture) stop() branch.Unfinished {
	before := d.Task()
	saved, err := d.s.branch.CommitUnfinished(d.t.Context(), before)
	require.NoError(d.t, err)
	require.NoError(d.t, d.s.save(d.t.Context(), store.Progress{Checkpoint: saved.Checkpoint}))
	d.Apply(task.StopRequested{},
		task.WorkSaved{Before: before.HeadSHA, Commit: saved.Head, KeptBack: saved.WhyNot != ""})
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

func TestEditsThatARebaseDropsWithAMergeCommitAreReported(t *testing.T) {
	t.Parallel()
	const rebase = `git rebase origin/main ||
		{ sed -i '/^[<=>]/d; /theirs/d' a.txt; git add -u; git rebase --continue; }`
	for name, c := range map[string]struct {
		interrupted, baseMoves bool
		// mend is the agent's answer to the report.
		mend string
	}{
		"ignored":     {baseMoves: true},
		"interrupted": {baseMoves: true, interrupted: true},
		"mended":      {mend: "sed -i /six/d a.txt; echo extra >> a.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const lines = "one\ntwo\nthree\nfour\nfive\nsix\n"
			d := newFixture(t, map[string]string{"a.txt": lines})
			d.turn("sed -i s/one/mine/ a.txt")
			require.Empty(t, d.finish())
			d.revise()
			d.moveBase(map[string]string{"a.txt": strings.Replace(lines, "one", "theirs", 1)})
			d.turn(`git merge origin/main || git checkout --ours a.txt
				sed -i /six/d a.txt; echo extra >> a.txt; git commit -qam merge`)
			require.Empty(t, d.finish())
			d.Apply(task.StopRequested{}, goOn)
			d.takeOver()
			if c.baseMoves {
				d.moveBase(map[string]string{"later.txt": "later\n"})
			}
			d.turn(rebase)
			if c.interrupted {
				d.stop()
				d.Apply(goOn)
				d.takeOver()
			}

			assert.Contains(t, d.finish(), "-six\n+extra")
			d.turn(c.mend)
			require.Empty(t, d.finish())
			if c.mend != "" {
				assert.Empty(t, d.Task().Flags)
				return
			}
			require.Len(t, d.Task().Flags, 1)
			assert.Contains(t, d.Task().Flags[0].Detail, "are gone from: a.txt.")
		})
	}
}
