package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func modelCall(agentID, model string, cost *int64) event.Event {
	e := event.New(event.Usage{
		Model:            model,
		InputTokens:      1000,
		OutputTokens:     100,
		CacheReadTokens:  10,
		CacheWriteTokens: 1,
		NanoUSD:          cost,
	})
	e.AgentID = agentID
	return e
}

func applyAll(t *testing.T, s *store.Store, id string, facts ...task.Fact) {
	for _, fact := range facts {
		_, err := s.Apply(t.Context(), id, fact)
		require.NoError(t, err, "%T", fact)
	}
}

func TestCallsAreCountedWithTheirEventsOrNotAtAll(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		id := create(t, s).ID
		lease := claim(t, s, id, time.Hour)
		calls := []event.Event{modelCall("", "big", new(int64(7))), modelCall("1-a", "small", nil)}
		_, err := lease.Save(t.Context(), store.Progress{Events: calls, Fact: task.TurnFinished{}})
		require.ErrorIs(t, err, task.ErrStale)
		_, err = lease.Save(t.Context(), store.Progress{Events: calls, Fact: task.Started{}})
		require.NoError(t, err)
		_, err = lease.Save(t.Context(), store.Progress{Events: calls})
		require.NoError(t, err)
		applyAll(t, s, id, task.StopRequested{})
		_, err = lease.Save(t.Context(), store.Progress{Events: calls})
		require.ErrorIs(t, err, store.ErrLeaseLost)

		want := task.Spend{Calls: 4, Tokens: 4444, Cost: 14, Unpriced: 2}
		stored, err := s.Task(t.Context(), id)
		require.NoError(t, err)
		assert.Equal(t, task.Usage{Spend: want, Input: 4000, Output: 400, CacheRead: 40, CacheWrite: 4, Model: "big"},
			stored.Usage)

		monthly := task.Budgets{Month: task.Budget{Tokens: 4444}}
		require.NoError(t, s.ChangeBudgets(t.Context(), store.Instance, setBudgets(monthly)))
		require.NoError(t, s.ChangeBudgets(t.Context(), "acme/SHOP", setBudgets(monthly)))
		ledger, err := s.Ledger(t.Context(), "ACME/shop", stored.UpdatedAt)
		require.NoError(t, err)
		assert.Equal(t, task.Ledger{
			Instance:   task.Account{Budgets: monthly, Spent: want},
			Repository: task.Account{Budgets: monthly, Spent: want},
		},
			ledger)
		assert.NotNil(t, ledger.Bar("acme/shop", "big", nil))

		ledger, err = s.Ledger(t.Context(), "acme/shop", stored.UpdatedAt.AddDate(0, 0, 32))
		require.NoError(t, err)
		assert.Nil(t, ledger.Bar("acme/shop", "big", nil), "it is the next month")
	})
}

func TestABurstFillsTheCapOldestFirst(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		var tasks []task.Task
		for i := range 8 {
			next := draft()
			// Tasks that are created in the same millisecond are ordered by ID.
			next.ID = string(rune('a' + i))
			next.OnGitHub = true
			created, err := s.CreateTask(t.Context(), next)
			require.NoError(t, err)
			tasks = append(tasks, created)
		}
		var leases []*store.Lease
		for _, created := range tasks {
			leases = append(leases, claim(t, s, created.ID, time.Hour))
		}
		assert.Equal(t, 2, race(t, store.ErrAtCap, func(i int) error { return leases[7-i].Admit(t.Context(), 2) }))
		for _, lease := range leases[2:] {
			_, err := lease.Apply(t.Context(), task.Deferred{Reason: "Full"})
			require.NoError(t, err)
			require.NoError(t, lease.Release(t.Context(), time.Hour))
		}
		woken := func() (ids []string) {
			for _, job := range dispatch(t, s, offerOf(9, store.Caps{})) {
				ids = append(ids, job.Subject)
			}
			return ids
		}

		applyAll(t, s, "a", task.PullRequestOpened{Link: task.Link{Number: 1}}, task.StopRequested{})
		assert.Empty(t, woken(), "its pull request is still unreviewed")
		applyAll(t, s, "a", task.PullRequestEnded{Merged: true})
		assert.Equal(t, []string{"c"}, woken())
		third := claim(t, s, "c", time.Hour)
		require.NoError(t, third.Admit(t.Context(), 2))
		assert.Equal(t, []string{"d"}, woken())
		fourth := claim(t, s, "d", time.Hour)
		require.ErrorIs(t, fourth.Admit(t.Context(), 2), store.ErrAtCap)

		applyAll(t, s, "b", task.Started{}, task.Prepared{BaseSHA: "base"}, task.StopRequested{})
		require.ErrorIs(t, fourth.Admit(t.Context(), 2), store.ErrAtCap, "its work is still being saved")

		require.NoError(t, fourth.Release(t.Context(), time.Hour))
		require.NoError(t, s.WakeWaiting(t.Context()))
		assert.Equal(t, []string{"d", "e", "f", "g", "h"}, woken())
	})
}

// setBudgets is a change that replaces all budgets.
func setBudgets(wanted task.Budgets) func(*task.Budgets) error {
	return func(budgets *task.Budgets) error {
		*budgets = wanted
		return nil
	}
}
