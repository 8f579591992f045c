package publish

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace/git"
)

func TestAWorkflowChangeThatAMergeTakesFromTheBaseIsNotHeld(t *testing.T) {
	f := newFixture(t)
	f.attempt(map[string]string{"a.txt": "b\n"})
	f.publish()
	f.Apply(task.StopRequested{})
	f.publish()
	_, err := f.Remote.Commit(f.Bot, "main", "By a person", map[string]string{workflow: "on: workflow_dispatch\n"})
	require.NoError(t, err)
	before := f.Task()
	history, err := f.Branch().History(t.Context(), before)
	require.NoError(t, err)
	update, err := history.Update(t.Context(), task.Person{Name: "Ada"})
	require.NoError(t, err)
	done := task.Restoration{UpdatedAt: before.UpdatedAt, Restorations: before.Restorations, Head: update.Head}
	_, err = f.Store.Revise(t.Context(), before.ID,
		store.Revision{Checkpoints: update.Checkpoints, Fact: task.BranchUpdated{Restoration: done, Base: update.Base}})
	require.NoError(t, err)

	f.publish()

	assert.Nil(t, f.Task().Hold)
	assert.Equal(t, update.Head, f.Task().PushedSHA)
}

func TestAPrefixThatIsAlreadyABranchEscalatesWithTheSettingsName(t *testing.T) {
	f := newFixture(t)
	b := f.Branch()
	remote, err := f.Settings.Remote(t.Context(), b.Repo)
	require.NoError(t, err)
	require.NoError(t, b.Mirror.Push(t.Context(), remote, "copilot", f.Task().BaseSHA, "", git.Guard{Prefix: "c"}))
	f.attempt(map[string]string{"a.txt": "b\n"})

	f.publish()

	require.Equal(t, task.NeedsHuman, f.Task().Phase)
	assert.False(t, f.Task().InOutage())
	assert.Contains(t, f.Task().Escalation.WhatFailed, "another branch has the name")
	assert.Contains(t, f.Task().Escalation.NextStep, "branch_prefix")
}
