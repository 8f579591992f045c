package branch_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/rules"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/task"
)

func TestAWorkerThatStartsInAnOutageWorksWithoutTheAppsTokens(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	f := branchtest.New(t, map[string]string{"a.txt": "a\n"})
	f.UseApp()
	b := f.Branch()
	require.Nil(t, lastPins(t, f), "the organization's rules are not known yet")
	pins, err := rules.Pin(ctx, f.Settings, b.Repo)
	require.NoError(t, err)
	f.Turn(map[string]string{"a.txt": "b\n"})
	_, _, err = f.Branch().Commit(ctx, f.Task(), "Before")
	require.NoError(t, err)

	f.Server.StartOutage()
	f.Branches.Settings = &settings.Settings{Store: f.Store, Env: f.Settings.Env}
	b = f.Branch()
	assert.Equal(t, pins, lastPins(t, f))
	_, err = rules.Load(ctx, f.Branches.Settings, b.Repo, pins)
	require.NoError(t, err)
	during := f.Task()
	during.HeadSHA, _, err = b.Commit(ctx, during, "During")
	require.NoError(t, err)
	assert.True(t, fault.IsOutage(b.Push(ctx, during)))
}

func lastPins(t *testing.T, f *branchtest.Fixture) []task.Pin {
	b := f.Branch()
	pins, err := rules.LastPins(t.Context(), f.Store, b.Mirror, b.Repo)
	require.NoError(t, err)
	return pins
}

func TestAStoredTaskTellsWhichRulesApplyInAnOutage(t *testing.T) {
	t.Parallel()
	f := branchtest.New(t, map[string]string{"a.txt": "a\n"})
	tip, err := f.Branch().Fetch(t.Context(), "main")
	require.NoError(t, err)
	shared := task.Pin{Level: "organization", Repo: "acme/.github", Ref: "main", SHA: "shared"}
	earlier := task.Task{ID: "earlier", Repo: "acme/shop"}
	_, err = f.Store.CreateTask(t.Context(), earlier)
	require.NoError(t, err)
	pins := []task.Pin{{Repo: "acme/shop", Ref: "main", SHA: "older"}, shared}
	for _, fact := range []task.Fact{task.Started{}, task.Prepared{BaseRef: "main", BaseSHA: tip, Pins: pins}} {
		_, err = f.Store.Apply(t.Context(), earlier.ID, fact)
		require.NoError(t, err)
	}

	f.Server.StartOutage()
	assert.Equal(t, []task.Pin{{Repo: "acme/shop", Ref: "main", SHA: tip}, shared}, lastPins(t, f))
}
