package review

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func TestMergingWhatGitHubHasJustMergedChangesNothing(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	f := branchtest.New(t, map[string]string{"a.txt": "a\n"})
	f.Turn(map[string]string{"a.txt": "b\n"})
	commit, checkpoint, err := f.Branch().Commit(ctx, f.Task(), "Done.")
	require.NoError(t, err)
	_, err = f.Session.Save(ctx, store.Progress{Checkpoint: checkpoint, Fact: task.AgentFinished{Commit: commit}})
	require.NoError(t, err)
	require.NoError(t, f.Branch().Push(ctx, f.Task()))
	pull := githubtest.NewPull{Head: branchtest.HeadRef, Base: "main", Title: "Work"}
	number, err := f.Remote.OpenPullRequest(f.Bot, pull)
	require.NoError(t, err)
	f.Apply(task.Pushed{Commit: commit}, task.PullRequestOpened{Link: task.Link{Number: number}},
		task.LocalChecksFinished{Commit: commit}, task.RemoteChecksFinished{Commit: commit})
	require.NoError(t, f.Remote.Call(f.Bot, http.MethodPut, "/pulls/1/merge", map[string]string{}, nil))

	s := &Service{Store: f.Store, Settings: f.Settings, Branches: f.Branches}
	merged, err := s.Merge(ctx, ada, branchtest.TaskID, commit, "")
	require.NoError(t, err)
	assert.Equal(t, task.Merged, merged.Phase)
	assert.Equal(t, "bot", merged.Review.MergedBy)
}
