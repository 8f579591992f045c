package review

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

var ada = store.User{Name: "Ada"}

// rejected returns a task that committed good.txt in turn 1, and whose bad.txt of turn 2 a git hook refused.
func rejected(t *testing.T) (*branchtest.Fixture, *Service) {
	t.Parallel()
	ctx := t.Context()
	f := branchtest.New(t, map[string]string{"a.txt": "a\n"})
	f.Turn(map[string]string{"good.txt": "good\n"})
	commit, checkpoint, err := f.Branch().Commit(ctx, f.Task(), "Done.")
	require.NoError(t, err)
	turns := []event.Event{event.New(event.TurnStart{TurnID: "1"}), event.New(event.TurnStart{TurnID: "2"})}
	_, err = f.Session.Save(ctx,
		store.Progress{Events: turns, Checkpoint: checkpoint, Fact: task.AgentFinished{Commit: commit}})
	require.NoError(t, err)
	f.Revise()
	f.NextTurn()
	f.Turn(map[string]string{"bad.txt": "bad\n"})
	refusal := task.ConcernsRaised{Concerns: []task.Concern{{Problem: "Refused.", Blocks: true, Rejects: true}}}
	f.Apply(refusal)
	f.Start()
	f.Apply(refusal)
	require.Equal(t, task.NeedsHuman, f.Task().Phase)
	repositories := &admin.Repositories{Store: f.Store, Settings: f.Settings}
	return f, &Service{
		Store: f.Store, Settings: f.Settings, Branches: f.Branches, Access: &access.Checker{},
		Tasks: &delegate.Tasks{Store: f.Store, Settings: f.Settings, Repositories: repositories},
	}
}

// assertChanged checks the paths that the task's newest commit changes, and those that its files change.
func assertChanged(t *testing.T, f *branchtest.Fixture, committed, files []string) {
	t.Helper()
	b := f.Branch()
	tree, err := b.Tree(t.Context(), f.Task())
	require.NoError(t, err)
	inCommit, err := b.Mirror.ChangedPaths(t.Context(), f.Task().BaseSHA, f.Task().HeadSHA)
	require.NoError(t, err)
	inFiles, err := b.Mirror.ChangedPaths(t.Context(), f.Task().BaseSHA, tree)
	require.NoError(t, err)
	assert.ElementsMatch(t, committed, inCommit)
	assert.ElementsMatch(t, files, inFiles)
}

func TestAnUpdateAfterARefusalNamesTheUncommittedWork(t *testing.T) {
	_, s := rejected(t)
	_, err := s.UpdateBranch(t.Context(), ada, branchtest.TaskID)
	assert.ErrorContains(t, err, "work that is not committed")
}

func TestARewindAfterARefusalIsCommittedAndItsUndoLeavesTheRefusedWorkOut(t *testing.T) {
	f, s := rejected(t)
	result, err := s.Rewind(t.Context(), ada, branchtest.TaskID, RewindRequest{BeforeTurn: 1})
	require.NoError(t, err)
	assert.NotEmpty(t, result.Commit)
	assertChanged(t, f, nil, nil)
	assert.Empty(t, f.Task().WhyKeptBack())

	_, err = s.UndoRewind(t.Context(), ada, branchtest.TaskID, RewindRequest{})
	require.NoError(t, err)
	assertChanged(t, f, []string{"good.txt"}, []string{"good.txt", "bad.txt"})
	assert.Equal(t, "Refused.", f.Task().WhyKeptBack())
}

func TestARevertAfterARefusalCommitsNoneOfTheRefusedWork(t *testing.T) {
	f, s := rejected(t)
	_, err := s.RevertAttempt(t.Context(), ada, branchtest.TaskID, f.Task().HeadSHA)
	require.NoError(t, err)
	assertChanged(t, f, nil, []string{"bad.txt"})
	assert.True(t, f.Task().Uncommitted)
}

func TestARewindTakesWorkOffTheBranchWhateverMergeIsPending(t *testing.T) {
	t.Parallel()
	for name, isConcluded := range map[string]bool{"concluded": true, "in progress": false} {
		t.Run(name, func(t *testing.T) {
			f, s := rejected(t)
			ctx := t.Context()
			_, err := f.Remote.Commit(f.Bot, "main", "By a person", map[string]string{"theirs.txt": "theirs\n"})
			require.NoError(t, err)
			b := f.Branch()
			base, err := b.Fetch(ctx, "main")
			require.NoError(t, err)
			tree, err := b.Tree(ctx, f.Task())
			require.NoError(t, err)
			merged, err := b.BaseChanges(ctx, tree, f.Task().BaseSHA, base)
			require.NoError(t, err)
			f.Apply(task.MessageReceived{Message: task.Message{Text: "Go on", Author: "Ada"}})
			f.Start()
			_, err = f.Store.Revise(ctx, branchtest.TaskID,
				store.Revision{Checkpoints: []store.Checkpoint{*merged}, Fact: task.BaseFollowed{Commit: base}})
			require.NoError(t, err)
			f.Apply(task.SettledChanged{Settled: isConcluded}, task.StopRequested{})
			var ofBase []string
			if isConcluded {
				ofBase = []string{"theirs.txt"}
			}

			_, err = s.Rewind(ctx, ada, branchtest.TaskID, RewindRequest{BeforeTurn: 1})
			require.NoError(t, err)
			assertChanged(t, f, ofBase, []string{"theirs.txt"})
			assert.Equal(t, isConcluded, f.Task().Phase == task.Checking)

			_, err = s.UndoRewind(ctx, ada, branchtest.TaskID, RewindRequest{})
			require.NoError(t, err)
			assertChanged(t, f, append(ofBase, "good.txt"), []string{"theirs.txt", "good.txt", "bad.txt"})
		})
	}
}
