package branch_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/handoff/handoff/internal/branch"
)

func TestTheSameChangesByOthersAreNoMergeByHand(t *testing.T) {
	g := newGame(t, 0)
	g.agentTurn(true)
	g.commit("main", g.task.BaseSHA, maps.Clone(g.files))
	found := must(g.Compare(t.Context(), g.task, must(g.Fetch(t.Context(), "main"))))
	assert.Equal(t, branch.Comparison{Behind: true}, found)
}
