package refuse_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/refuse"
	"github.com/handoff/handoff/internal/task"
)

func TestARefusalSaysTheTasksStateAndWhatToDo(t *testing.T) {
	require.EqualError(t, refuse.InPhase(task.Merged, "be stopped"),
		"This task is merged, so it cannot be stopped. For more work, submit a new task.")
	require.EqualError(t, refuse.InPhase(task.Working, "be closed"),
		"This task is still working, so it cannot be closed. Wait until it has finished, or stop it first.")

	for _, phase := range task.Phases {
		err := refuse.InPhase(phase, "be changed")
		require.ErrorIs(t, err, task.ErrStale, phase)
		assert.Regexp(t, `^This task is .+, so it cannot be changed\. [A-Z].+\.$`, err.Error(), phase)
		assert.NotContains(t, err.Error(), task.ErrStale.Error(), phase)
	}
}
