package task_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/task"
)

func storedForm(t *testing.T, value task.Task) string {
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	return string(encoded)
}

func TestEachStateIsStoredAsItsFlags(t *testing.T) {
	for flags, set := range map[string]func(*task.Task){
		`"plan_first":true`:                 func(t *task.Task) { t.Mode = task.ModePlanFirst },
		`"baseline":true`:                   func(t *task.Task) { t.Mode = task.ModeBaseline },
		`"tests_setup":true`:                func(t *task.Task) { t.Mode = task.ModeTestSetup },
		`"from_backup":true`:                func(t *task.Task) { t.Origin = task.RestoredBranch },
		`"adopted":true`:                    func(t *task.Task) { t.Origin = task.AdoptedBranch },
		`"adopted":true,"guest":true`:       func(t *task.Task) { t.Origin = task.AdoptedPullRequest },
		`"wants_merge":true`:                func(t *task.Task) { t.BaseMerge = task.MergeWanted },
		`"merging":true`:                    func(t *task.Task) { t.BaseMerge = task.MergeUncommitted },
		`"unresolved":true`:                 func(t *task.Task) { t.Markers = task.MarkersLeft },
		`"unresolved":true,"reminded":true`: func(t *task.Task) { t.Markers = task.MarkersReported },
	} {
		var want, got task.Task
		set(&want)
		require.NoError(t, json.Unmarshal([]byte("{"+flags+"}"), &got))
		assert.Equal(t, want, got, flags)
		assert.Contains(t, storedForm(t, want), flags)
	}
}

func TestAMergeUnderWayOutranksARequestForAnother(t *testing.T) {
	var got task.Task
	require.NoError(t, json.Unmarshal([]byte(`{"wants_merge":true,"merging":true}`), &got))
	assert.Equal(t, task.MergeUncommitted, got.BaseMerge)
}
