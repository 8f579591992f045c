package session

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/workspace"
)

func TestAPlannersFilesAreNotKeptOnceAStopHasRefusedItsWrite(t *testing.T) {
	ctx := t.Context()
	db := storetest.SQLite(t)
	_, err := db.SaveRepository(ctx, store.Repository{Name: "acme/shop"})
	require.NoError(t, err)
	planner, err := db.CreateTask(ctx,
		task.Task{ID: "planner", Repo: "acme/shop", RunOptions: task.RunOptions{Mode: task.ModePlanFirst}})
	require.NoError(t, err)
	lease, err := db.Claim(ctx, store.Job{Kind: store.SessionJob, Subject: planner.ID}, time.Minute)
	require.NoError(t, err)
	_, err = db.Apply(ctx, planner.ID, task.StopRequested{})
	require.NoError(t, err)

	log := &agentLog{session: &session{lease: lease, task: planner, secrets: &secretSet{}}, storing: ctx}
	require.ErrorIs(t, log.write(&store.Progress{Events: []event.Event{event.New(event.TurnEnd{})}}),
		store.ErrLeaseLost)
	assert.NoError(t, log.checkpoint(ctx, &store.Progress{}, 1, func(context.Context) (workspace.Snapshot, error) {
		return workspace.Snapshot{}, errors.New("a snapshot was taken")
	}))
}

func TestAPanicWhileStoringTheLogFailsOnlyTheRun(t *testing.T) {
	s := &session{secrets: &secretSet{masker: func(string) string { panic("a bug") }}}
	log := s.startLog(t.Context())
	log.Record(event.New(event.SessionInfo{Message: "Hello."}))
	assert.ErrorContains(t, log.Flush(t.Context()), "a bug")
}
