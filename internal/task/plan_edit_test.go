package task_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/task"
)

func TestTheAgentIsSentOnlyTheNewestEditOfItsPlan(t *testing.T) {
	planning := submitted(t)
	planning.Mode = task.ModePlanFirst
	edited := planning.working().then(task.PlanProposed{Text: "Everything."}).
		then(task.PlanEdited{Revision: 1, Text: "Less.", By: bob}).
		then(task.PlanEdited{Revision: 2, Text: "Least.", By: bob})
	assert.True(t, edited.RequestedBy(bob), "whoever writes the plan has asked for the work")
	for _, resumed := range []story{edited.then(task.PlanApproved{Revision: 3}), edited.then(hello)} {
		require.Len(t, resumed.Inbox, 2)
		assert.Contains(t, resumed.Inbox[0].Text, "Least.")
	}
}
