package tool

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNewToolsGoOnFromAMemo(t *testing.T) {
	run := func(b bench, name, arguments string) string {
		result, err := b.Run(t.Context(), Call{Name: name, Arguments: []byte(arguments)}, nil)
		require.NoError(t, err)
		return result.Content
	}
	before := newBench(t, nil)
	require.Contains(t, run(before, "bash", `{"command":"sleep 100","mode":"async"}`), "shell-1")
	_, isAll := before.Memo()
	assert.False(t, isAll, "a command is open")
	run(before, "stop_bash", `{"shellId":"shell-1"}`)
	memo, isAll := before.Memo()
	require.True(t, isAll)

	after := newBench(t, nil)
	after.Recall(memo)
	assert.Contains(t, run(after, "bash", `{"command":"sleep 100","mode":"async"}`), "shell-2")
}
