package session

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/task"
)

var twoFiles = map[string]string{"a.txt": "a\n", "b.txt": "b\n"}

const conflictingBranches = `git switch -qc side; echo side > a.txt; git commit -qam side
	git switch -q copilot/work; echo mine > a.txt; git commit -qam mine; `

func TestWhatGitHidesStaysOutEvenAfterARebuild(t *testing.T) {
	t.Parallel()
	d := newFixture(t, twoFiles)
	const write = "echo private | tee .env global.key a.txt b.txt; echo public > new.txt"
	d.turn(`echo .env >> .git/info/exclude; echo '*.key' > ~/hidden; git config --global core.excludesFile '~/hidden'
		git update-index --skip-worktree a.txt; git update-index --assume-unchanged b.txt; ` + write)
	d.rebuild()
	d.turn(write)
	require.Empty(t, d.finish())
	assert.Equal(t, "A new.txt,", d.published())

	d.revise()
	assert.Nil(t, d.turn(write).Pack, "and after a commit")
	d.turn("touch more")
	require.Empty(t, d.finish())
	d.rebuild()
	assert.Nil(t, d.turn(write).Pack, "and after both")
}

func TestARebuildKeepsRefsTheIndexTheStashAndAnOperation(t *testing.T) {
	t.Parallel()
	d := newFixture(t, twoFiles)
	const describe = `git status; git stash list -p; git log --format='%H %d' --branches --tags; git diff --cached
		git ls-files --stage; git config alias.st`
	d.turn(`echo 1 > b.txt; git stash -q; touch u; git stash -qu; git config alias.st 'status "-s"'; ` +
		conflictingBranches + `git tag -am mine v1; git rebase side || :
		echo staged > b.txt; git add b.txt; echo unstaged > b.txt; touch later untracked; git add -N later`)
	before := d.sh(describe)
	require.True(t, d.Task().Unsettled, "an interruption must not commit this")

	d.rebuild()

	assert.Equal(t, before, d.sh(describe))
	d.turn("echo both > a.txt; git add -A; git rebase --continue; git stash pop; git stash clear")
	assert.False(t, d.Task().Unsettled)
	require.Empty(t, d.finish())
	assert.Equal(t, "M a.txt,M b.txt,A later,A u,A untracked,", d.published())
}

func TestTheAgentIsToldOnceAndWhatStaysIsFlaggedOrEscalates(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script, told string
		// published is empty if the task must escalate.
		published string
	}{
		"stash":      {"echo x > a.txt; git stash -q; touch z", "stash@{0} has work", "A z,"},
		"branch":     {conflictingBranches, "side has work", "M a.txt,"},
		"junk":       {"mkdir -p node_modules/x; touch node_modules/x/y", "node_modules.", "A node_modules/x/y,"},
		"worktree":   {"git worktree add -q wt; touch z; git add -A", "linked worktrees", "A z,"},
		"large":      {"truncate -s 110M big staged; git add staged; touch z", "big, staged", "A z,"},
		"unreadable": {"touch z locked; chmod 000 locked; rm b.txt", "changes: locked.", "D b.txt,A z,"},
		"markers": {
			conflictingBranches + "git merge side || git commit -qam x", "new conflict markers: a.txt", "M a.txt,",
		},
		"old commit": {"echo x > a.txt; git commit -qam x; git checkout -q HEAD~", "HEAD lacks commits", ""},
		"rebase":     {conflictingBranches + "git rebase side || :", "rebase is still in progress", ""},
		"merge":      {conflictingBranches + "git merge side || :", "conflict markers: a.txt", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newFixture(t, twoFiles)
			d.turn(c.script)
			assert.Contains(t, d.finish(), c.told)
			assert.Zero(t, d.Task().Attempts)
			require.Empty(t, d.finish())
			if c.published == "" {
				assert.Equal(t, task.NeedsHuman, d.Task().Phase)
				assert.Empty(t, d.Task().HeadSHA)
				assert.True(t, d.Task().Unsettled)
				return
			}
			assert.Equal(t, c.published, d.published())
			d.inspect()
			require.Len(t, d.Task().Flags, 1)
			assert.Contains(t, d.Task().Flags[0].Detail, c.told)
		})
	}
}

func TestOrdinaryUseOfGitRaisesNoConcern(t *testing.T) {
	t.Parallel()
	d := newFixture(t, twoFiles)
	d.turn(`git switch -qc feature; echo x > a.txt; git commit -qam x; echo y > b.txt; git stash -q; git stash apply`)
	require.Empty(t, d.finish())
	d.revise()
	assert.Equal(t, "## copilot/work", d.sh("git status -sb"))
	d.turn("echo again > a.txt; git commit -qa --amend -m again")
	require.Empty(t, d.finish())
	assert.Equal(t, "M a.txt,M b.txt,", d.published())
}

func TestAnEditOfAFileThatSetupMadeIsReported(t *testing.T) {
	t.Parallel()
	d := newFixture(t, twoFiles)
	d.sh("echo made | tee config.yml other.yml")
	require.NoError(t, d.s.workspace.AfterSetup(t.Context()))
	d.turn("echo mine > config.yml")
	assert.Contains(t, d.finish(), "setup steps made them: config.yml.")
	d.turn("git add -f config.yml")
	require.Empty(t, d.finish())
	assert.Equal(t, "A config.yml,", d.published())
	assert.Empty(t, d.Task().Flags)
}

func TestGitHooksRunOnTheCommit(t *testing.T) {
	t.Parallel()
	d := newFixture(t, map[string]string{
		"a.txt": "a\n",
		"hooks/pre-commit": "#!/bin/sh\ngit grep --cached -q TODO -- a.txt && echo 'No TODO, please' && exit 1\n" +
			"grep -q ' $' a.txt || exit 0\nsed -i 's/ *$//' a.txt; exit 1\n",
		"hooks/commit-msg": "#!/bin/sh\nprintf 'Change-Id: I1\\nCo-authored-by: X <x@example.com>\\n' >> \"$1\"\n",
	})
	d.sh("chmod +x hooks/*; git config core.hooksPath hooks")
	d.turn("echo TODO > a.txt")
	assert.Contains(t, d.finish(), "No TODO, please")
	d.turn("echo 'fine  ' > a.txt")
	require.Empty(t, d.finish())
	assert.Equal(t, "fine", d.sh("git show "+d.Task().HeadSHA+":a.txt"))
	assert.Contains(t, d.show("%B"), "Change-Id: I1")
	assert.NotContains(t, d.show("%B"), "Co-authored-by: X")
	assert.Equal(t, d.Task().BaseSHA, d.show("%P"))

	d.revise()
	d.turn("echo TODO > a.txt")
	require.NotEmpty(t, d.finish())
	require.Empty(t, d.finish())
	require.Equal(t, task.NeedsHuman, d.Task().Phase)
	assert.Contains(t, d.Task().Escalation.Evidence[0].Text, "No TODO, please")
	assert.NotEmpty(t, d.Task().WhyKeptBack())
}

func TestTheAgentsOwnMergeOfTheBaseLandsAsAMerge(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"merge", "merge --no-commit", "rebase"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			d := newFixture(t, twoFiles)
			d.turn("echo mine > a.txt")
			require.Empty(t, d.finish())
			first := d.Task().HeadSHA
			d.revise()
			tip := d.moveBase(map[string]string{"theirs.txt": "theirs\n"})
			d.turn("git " + command + " origin/main; touch new.txt")
			d.rebuild()
			require.Empty(t, d.finish())

			assert.Equal(t, first+" "+tip, d.sh("git log -1 --format=%P "+d.show("%P")))
			assert.Equal(t, "new.txt", d.sh("git show --format= --name-only "+d.Task().HeadSHA))
			assert.Equal(t, "M a.txt,A new.txt,", d.published())
			assert.Equal(t, []string{"a.txt", "new.txt"}, d.rewindable())
		})
	}
}

// rewindable lists the files that a rewind to the start would restore.
func (d *fixture) rewindable() []string {
	history, err := d.Branch().History(d.t.Context(), d.Task())
	require.NoError(d.t, err)
	work, err := history.Since(d.t.Context(), 1)
	require.NoError(d.t, err)
	plan, err := history.Plan(d.t.Context(), work)
	require.NoError(d.t, err)
	return plan.Restored
}

func TestAMergeOfTheBaseCountsOnlyWhileItIsTrue(t *testing.T) {
	t.Parallel()
	d := newFixture(t, twoFiles)
	start := d.Task().BaseSHA
	tip := d.moveBase(map[string]string{"theirs.txt": "theirs\n"})
	d.turn("git merge --no-ff --no-commit origin/main")
	assert.Equal(t, tip, d.Task().DiffBase())
	d.turn("git merge --abort")
	assert.Equal(t, start, d.Task().DiffBase())

	d.turn("touch mine; git add mine; git commit -qm mine; git update-ref refs/remotes/origin/main HEAD")
	assert.Equal(t, start, d.Task().DiffBase(), "the remote's base does not have that commit")

	d.fetch()
	d.turn("git rebase origin/main")
	require.Empty(t, d.finish())
	assert.Equal(t, tip, d.show("%P"), "a branch with no commit yet starts from the new base")
	assert.Equal(t, "A mine,", d.published())
}

func TestATaskWithCheckpointsButNoGitStateResumesAndRewinds(t *testing.T) {
	t.Parallel()
	f := branchtest.New(t, twoFiles)
	f.Turn(map[string]string{"a.txt": "old\n", "forced.log": "forced\n"})
	f.Turn(map[string]string{".gitignore": "*.log\n"}, "b.txt")
	d := &fixture{Fixture: f, t: t, turns: 1}
	d.rebuild()
	d.turn("touch new.txt")
	require.Empty(t, d.finish())
	assert.Equal(t, "A .gitignore,M a.txt,D b.txt,A forced.log,A new.txt,", d.published())
	assert.Len(t, d.rewindable(), 5)
}
