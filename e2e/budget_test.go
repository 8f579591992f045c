package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/model/modeltest"
)

const repoBudgets = "/api/repos/" + repoName + "/budgets"

type apiUsage struct {
	Calls   int
	CostUSD *float64 `json:"cost_usd"`
}

func (w *world) usage(id string) apiUsage {
	var t struct{ Usage apiUsage }
	w.must(http.MethodGet, "/api/agents/tasks/"+id, nil, &t)
	return t.Usage
}

// priceModel sets the model's price so that a step wrapped in costsADollar costs $1.
func (w *world) priceModel() {
	w.must(http.MethodPatch, "/api/models",
		object{"name": modeltest.Model, "price": object{"input": 1000, "output": 0}}, nil)
}

func costsADollar(step modeltest.Step) modeltest.Step { return modeltest.Weigh(1000, step) }

// waitQueued waits until the task is queued with a reason that contains the text.
func (w *world) waitQueued(id, reason string) {
	w.t.Helper()
	w.waitTask(id, func(t apiTask) bool { return t.Phase == "queued" && strings.Contains(t.Reason, reason) })
}

func TestATaskBudgetStopsASubagentAndContinueGoesOnInsideIt(t *testing.T) {
	w := usualWorld(t, priceCheck)
	w.must(http.MethodPut, "/api/budgets", object{"task_usd": 3}, nil)
	w.model.Script("Do the pricing", costsADollar(setPrice("2")), costsADollar(setPrice("3")),
		costsADollar(modeltest.Say("Set.")))
	startSubagent := modeltest.Call("task", modeltest.Args{"agent_type": "general-purpose", "prompt": "Do the pricing"})
	id := w.submit("Raise the price", costsADollar(startSubagent), costsADollar(modeltest.Say("Done.")))
	w.waitQueued(id, "has no price")
	assert.Empty(t, w.model.Requests("Raise the price"))

	w.priceModel()
	stopped, _ := w.waitEscalated(id)
	assert.Equal(t, "The task has spent its budget of $3.00.", stopped.Escalation.Reason)
	assert.Equal(t, apiUsage{3, new(3.0)}, w.usage(id))
	w.waitTask(id, func(t apiTask) bool { return t.PullRequest != nil })
	assert.Equal(t, "3\n", w.file(stopped.HeadRef, "price.txt"))

	w.act(id, "retry", nil)
	w.waitIdle(id, "in_review")
	assert.Equal(t, apiUsage{5, new(5.0)}, w.usage(id), "no call was made twice")
	assert.Contains(t, w.checkoutOf(w.repo.Dir).succeeds("task", "view", id), "cost:\t$5.00\n")
}

func TestASpentMonthStopsAndHoldsWorkUntilItIsRaised(t *testing.T) {
	w := usualWorld(t, nil)
	w.priceModel()
	w.must(http.MethodPut, repoBudgets, object{"month_usd": 1}, nil)
	first := w.submit("First change", costsADollar(setPrice("2")), costsADollar(modeltest.Say("Done.")))
	assert.Equal(t, "The monthly budget of $1.00 for acme/shop is spent.",
		w.waitIdle(first, "needs_human").Escalation.Reason)
	w.act(first, "retry", nil)
	second := w.submit("Second change", costsADollar(modeltest.Say("Nothing to do.")))
	w.waitQueued(first, "is spent")
	w.waitQueued(second, "is spent")
	assert.Empty(t, w.model.Requests("Second change"))

	w.must(http.MethodPut, repoBudgets, object{"month_usd": 10}, nil)
	w.waitIdle(first, "in_review")
	w.waitIdle(second, "in_review")
	var budgets struct{ Spent apiUsage }
	w.must(http.MethodGet, "/api/budgets", nil, &budgets)
	assert.Equal(t, apiUsage{3, new(3.0)}, budgets.Spent)
}

func TestTheUnreviewedCapQueuesNewTasksButNotFollowUps(t *testing.T) {
	w := usualWorld(t, nil)
	w.must(http.MethodPut, repoBudgets, object{"max_unreviewed": 1}, nil)
	var ids []string
	for _, prompt := range []string{"First change", "Second change", "Third change"} {
		ids = append(ids,
			w.submit(prompt, setPrice("2"), modeltest.Say("Done."), setPrice("3"), modeltest.Say("Done again.")))
	}
	first := w.waitIdle(ids[0], "in_review")
	w.waitQueued(ids[1], "limit of 1 unreviewed pull request")
	w.act(ids[0], "messages", object{"prompt": "Make it 3"})
	w.waitIdle(ids[0], "in_review")
	assert.Equal(t, "3\n", w.file(first.HeadRef, "price.txt"))
	assert.Equal(t, apiUsage{Calls: 4}, w.usage(ids[0]), "its cost is unknown")
	require.Empty(t, w.model.Requests("Second change"))

	w.act(ids[0], "close", nil)
	w.waitIdle(ids[1], "in_review")
	w.waitQueued(ids[2], "limit of 1")
	assert.Empty(t, w.model.Requests("Third change"))
}
