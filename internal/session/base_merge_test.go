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

// inReview commits and pushes a turn, and lets its checks pass.
func (d *fixture) inReview(script string) {
	d.turn(script)
	require.Empty(d.t, d.finish())
	head := d.Task().HeadSHA
	require.NoError(d.t, d.s.branch.Push(d.t.Context(), d.Task()))
	d.Apply(task.Pushed{Commit: head}, task.StopRequested{})
}

// mergingBase returns a task for which Handoff has merged a base that conflicts in a.txt and b.txt.
func mergingBase(t *testing.T) *fixture {
	t.Parallel()
	d := newFixture(t, twoFiles)
	d.inReview("echo mine > a.txt; rm b.txt")
	d.moveBase(map[string]string{"a.txt": "theirs\n", "b.txt": "theirs\n", "c.txt": "theirs\n"})
	d.Apply(task.UpdateConflicted{By: task.Person{Name: "Ada"}})
	d.takeOver()
	require.NoError(t, d.s.mergeBase(t.Context()))
	return d
}

func TestAMergeOfTheBaseLooksLikeGitsOwn(t *testing.T) {
	d := mergingBase(t)
	const describe = "git status; git ls-files --stage; git rev-parse MERGE_HEAD ORIG_HEAD; cat *.txt"
	made := d.sh(describe)
	d.rebuild()
	assert.Equal(t, made, d.sh(describe), "after a rebuild")
	d.sh("git merge --abort; git merge origin/main || :")
	assert.Equal(t, d.sh(describe), made)
}

func TestTheirSideOfAMergeOfTheBaseCanBeChosen(t *testing.T) {
	d := mergingBase(t)
	first := d.Task().HeadSHA
	d.Apply(task.InboxRead{})
	assert.Contains(t, d.finish(), "still have conflict markers: a.txt.")
	d.turn("git checkout --theirs a.txt; git rm -q b.txt")
	require.Empty(t, d.finish())
	assert.Equal(t, "D b.txt,", d.published())
	assert.Equal(t, first+" "+d.fetch(), d.show("%P"))
	assert.Empty(t, d.Task().Flags)
}

func TestAnAbortedMergeOfTheBaseStillConflicts(t *testing.T) {
	d := mergingBase(t)
	d.Apply(task.InboxRead{})
	d.turn("git merge --abort")
	require.Empty(t, d.finish())

	assert.Equal(t, task.MergeState{Behind: true, Conflicted: true}, d.Task().MergeState)
	assert.Equal(t, "M a.txt,D b.txt,", d.published())
	require.Len(t, d.Task().Flags, 1)
	assert.Contains(t, d.Task().Flags[0].Detail, "still conflicts with it in a.txt, b.txt.")
}

func TestMarkersAreNotCommittedAfterARewindEndsARebase(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	d := newFixture(t, twoFiles)
	d.turn(conflictingBranches + "git rebase side || :")
	d.turn("touch later")
	require.NotEmpty(t, d.finish())
	require.Empty(t, d.finish())
	before := d.Task()
	history, err := d.Branch().History(ctx, before)
	require.NoError(t, err)
	work, err := history.Since(ctx, 2)
	require.NoError(t, err)
	files, err := history.Plan(ctx, work)
	require.NoError(t, err)
	saved, err := history.Save(ctx, files, "Rewind", task.Person{Name: "Ada"})
	require.NoError(t, err)
	done := task.Restoration{UpdatedAt: before.UpdatedAt, Restorations: before.Restorations, Head: saved.Head}
	_, err = d.Store.Revise(ctx, before.ID, store.Revision{
		Checkpoints: saved.Checkpoints, Fact: task.Rewound{Restoration: done, Rewind: task.Rewind{Turn: 2}},
	})
	require.NoError(t, err)
	d.Apply(task.MessageReceived{Message: task.Message{Text: "Go on", Author: "Ada"}})
	d.takeOver()
	d.turn("touch more")

	assert.Contains(t, d.finish(), "still have conflict markers: a.txt.")
	require.Empty(t, d.finish())
	assert.Equal(t, task.NeedsHuman, d.Task().Phase)
	assert.Empty(t, d.Task().HeadSHA)
}

func TestWorkThatWasMergedByHandIsNotUpdatedOrCountedAgain(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	d := newFixture(t, twoFiles)
	d.inReview("seq 5 > first.txt")
	first := d.Task()
	remote, err := d.Settings.Remote(ctx, d.s.branch.Repo)
	require.NoError(t, err)
	require.NoError(t, d.s.branch.Mirror.PushMerge(ctx, remote, "main", first.HeadSHA, first.BaseSHA))
	d.moveBase(map[string]string{"theirs.txt": "theirs\n"})

	history, err := d.Branch().History(ctx, first)
	require.NoError(t, err)
	update, err := history.Update(ctx, task.Person{Name: "Ada"})
	require.NoError(t, err)
	assert.Equal(t, branch.Update{Current: true}, update)

	d.Apply(task.MessageReceived{Message: task.Message{Text: "One more", Author: "Ada"}})
	d.takeOver()
	d.turn("echo more > second.txt")
	require.Empty(t, d.finish())
	moved, err := d.s.branch.Refork(ctx, d.Task())
	require.NoError(t, err)
	require.NotNil(t, moved)
	require.NoError(t, d.s.save(ctx, *moved))
	assert.Equal(t, task.Size{Files: 1, Additions: 1}, d.Task().Size)
}

func TestEditsOfALargeTextFileAreCounted(t *testing.T) {
	t.Parallel()
	d := newFixture(t, map[string]string{"large.txt": "first\n" + strings.Repeat("a line of a long list\n", 100_000)})
	d.turn(`sed -i 1s/first/changed/ large.txt; echo last >> large.txt; printf '\0' > logo.bin`)
	assert.Equal(t, task.Size{Files: 2, Additions: 2, Deletions: 1}, d.Task().Size)
}
