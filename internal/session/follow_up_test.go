package session

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/agent"
	"github.com/handoff/handoff/internal/branch"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func TestASecondRebaseKeepsTheWorkThatCameWithTheFirst(t *testing.T) {
	t.Parallel()
	d := newFixture(t, twoFiles)
	d.turn("echo one > one.txt")
	require.Empty(t, d.finish())
	for _, name := range []string{"two.txt", "three.txt"} {
		d.Apply(task.StopRequested{}, task.RetryRequested{})
		d.takeOver()
		d.moveBase(map[string]string{"before-" + name: "theirs\n"})
		d.turn("git rebase origin/main; echo mine > " + name)
		require.Empty(t, d.finish())
	}
	assert.Equal(t, "A one.txt,A three.txt,A two.txt,", d.published())
}

func TestGitHooksSeeTheWorkOfAnInterruptedAttempt(t *testing.T) {
	t.Parallel()
	d := newFixture(t, map[string]string{
		"hooks/pre-commit": "#!/bin/sh\ngit diff --cached | grep -q TODO && echo 'No TODO, please' && exit 1\nexit 0\n",
	})
	d.turn("git config core.hooksPath hooks; echo TODO > a.txt")
	d.interrupt()

	assert.Contains(t, d.finish(), "No TODO, please")
}

func TestFinishedWorkDoesNotEndInACommitCalledUnfinished(t *testing.T) {
	t.Parallel()
	d := newFixture(t, twoFiles)
	d.turn("echo mine > a.txt")
	unfinished := d.interrupt()

	require.NoError(t, d.s.commit(t.Context(), agent.Outcome{Answer: "Change the letter"}))

	assert.Equal(t, "Change the letter "+unfinished, d.show("%s %P"))
	assert.Equal(t, "Change the letter", d.Task().PullRequestTitle())
	head := d.Task().HeadSHA
	d.revise()
	require.Empty(t, d.finish())
	assert.Equal(t, head, d.Task().HeadSHA, "finished work is not committed twice")
}

// interrupt stops the task, commits its files as unfinished, and continues it. It returns that commit.
func (d *fixture) interrupt() string {
	commit, checkpoint, err := d.s.branch.Commit(d.t.Context(), d.Task(), "Unfinished")
	require.NoError(d.t, err)
	require.NoError(d.t, d.s.save(d.t.Context(), store.Progress{Checkpoint: checkpoint}))
	d.Apply(task.StopRequested{}, task.WorkSaved{Commit: commit}, task.RetryRequested{})
	d.takeOver()
	return commit
}

func TestWorkThatWasRefusedIsNotCommittedByAnUpdateOrARewind(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	d := newFixture(t, twoFiles)
	d.turn("echo mine > a.txt")
	require.Empty(t, d.finish())
	head := d.Task().HeadSHA
	d.revise()
	d.moveBase(map[string]string{"a.txt": "theirs\n"})
	d.turn("git rebase origin/main || :")
	require.NotEmpty(t, d.finish())
	require.Empty(t, d.finish())
	require.Equal(t, task.NeedsHuman, d.Task().Phase)
	history, err := d.Branch().History(ctx, d.Task())
	require.NoError(t, err)

	update, err := history.Update(ctx, task.Person{})
	require.NoError(t, err)
	assert.True(t, update.Uncommitted)
	assert.Empty(t, update.Checkpoints)

	files, err := history.Plan(ctx, branch.Work{})
	require.NoError(t, err)
	saved, err := history.Save(ctx, files, "Rewind", task.Person{Name: "Ada"})
	require.NoError(t, err)
	assert.Equal(t, head, saved.Head)
}

// takeOver resumes a task that was stopped and continued, on a new worker.
func (d *fixture) takeOver() {
	require.NoError(d.t, d.Session.FinishWrites(d.t.Context()))
	d.Session = d.Claim(store.SessionJob)
	d.Start()
	d.rebuild()
}
