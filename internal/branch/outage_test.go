package branch_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/branch/branchtest"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/rules"
	"github.com/handoff/handoff/internal/settings"
)

func TestAWorkerThatStartsInAnOutageWorksWithoutTheAppsTokens(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	f := branchtest.New(t, map[string]string{"a.txt": "a\n"})
	f.UseApp()
	b := f.Branch()
	require.Nil(t, rules.LastPins(ctx, b.Mirror, b.Repo), "the organization's rules are not known yet")
	pins, err := rules.Pin(ctx, f.Settings, b.Repo)
	require.NoError(t, err)
	f.Turn(map[string]string{"a.txt": "b\n"})
	_, _, err = f.Branch().Commit(ctx, f.Task(), "Before")
	require.NoError(t, err)

	f.Server.StartOutage()
	f.Branches.Settings = &settings.Settings{Store: f.Store, Env: f.Settings.Env}
	b = f.Branch()
	assert.Equal(t, pins, rules.LastPins(ctx, b.Mirror, b.Repo))
	_, err = rules.Load(ctx, f.Branches.Settings, b.Repo, pins)
	require.NoError(t, err)
	during := f.Task()
	during.HeadSHA, _, err = b.Commit(ctx, during, "During")
	require.NoError(t, err)
	assert.True(t, fault.IsOutage(b.Push(ctx, during)))
}
