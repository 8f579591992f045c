package admin

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
)

func TestATextSettingIsOneCheckedLine(t *testing.T) {
	setting := Setting{
		Name:  "note",
		Max:   5,
		Field: func(r *store.Repository) any { return &r.DefaultBranch },
		Check: func(text string) error {
			if text == "no" {
				return errors.New("not that")
			}
			return nil
		},
	}
	var repo store.Repository
	require.NoError(t, setting.change(&repo, json.RawMessage(`" héllo "`)))
	assert.Equal(t, "héllo", repo.DefaultBranch)

	for value, cause := range map[string]string{
		`"hello!"`: "at most 5", `"a\nb"`: "one line", `3`: "one line", `"no"`: "not that",
	} {
		assert.ErrorContains(t, setting.change(&repo, json.RawMessage(value)), cause, value)
	}
}

func TestABranchPrefixMakesValidNamesThatAreNeverTheDefaultBranch(t *testing.T) {
	for prefix, valid := range map[string]bool{
		"agent/": true, "feature/bot-": true, "PROJ-": true, "maintenance/": true,
		"": false, " ": false, "m": false, "main": false, "main/": false, "/": false, "-x": false, "a b/": false,
		"a..b/": false, "a//": false, "a.lock/": false, "refs/heads/": false, "origin/": false, "a:": false,
	} {
		repo := store.Repository{DefaultBranch: "main"}
		value, err := json.Marshal(prefix)
		require.NoError(t, err)
		err = changeSettings(&repo, map[string]json.RawMessage{"branch_prefix": value})
		assert.Equal(t, valid, err == nil, "%q: %v", prefix, err)
	}
}

func TestAFormThatRepeatsADefaultChangesNothing(t *testing.T) {
	repo := store.Repository{DefaultBranch: "main"}
	require.NoError(t, changeSettings(&repo, map[string]json.RawMessage{"branch_prefix": []byte(`"copilot/"`)}))
	assert.Empty(t, repo.Rules.BranchPrefix)
}
