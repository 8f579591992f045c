package trigger_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

// story stages triggers that cause every kind of effect and of acknowledgement. It returns the numbers of the
// issues and pull requests involved, and a function that checks that each effect happened exactly once.
func (w *world) story() (numbers []int, check func()) {
	reviewed, pull := w.inReview()
	issue := w.issue(w.ada)
	protected := w.pull(w.ada, fmt.Sprint("release-", pull))
	w.repo.Protect(fmt.Sprint("release-", pull), githubtest.Protection{})
	w.ok(w.repo.Assign(w.ada, issue, "bot"), w.repo.Comment(w.ada, issue, "@bot first"),
		w.repo.Comment(w.ada, issue, "@bot second"), w.repo.AddReview(w.ada, pull, twoRemarks),
		w.repo.Comment(w.ada, protected, "@bot fix it"))
	return []int{issue, pull, protected}, func() {
		w.t.Helper()
		started, err := w.services.Store.Tasks(w.ctx, store.TaskFilter{Issue: issue})
		w.ok(err)
		require.Len(w.t, started, 1)
		assert.Equal(w.t, []string{started[0].Prompt, "@bot first", "@bot second"}, unread(started[0]))
		resumed, err := w.services.Store.Task(w.ctx, reviewed.ID)
		w.ok(err)
		assert.Len(w.t, resumed.Inbox, 1)
		for _, c := range w.repo.Issue(issue).Comments {
			assert.Len(w.t, c.Reactions, 1)
		}
		pulls := w.repo.PullRequests()
		assert.Len(w.t, pulls[len(pulls)-2].ReviewComments[0].Reactions, 1)
		assert.Len(w.t, w.repo.Issue(protected).Comments, 2)
	}
}

func TestDeliveriesMayBeRepeatedReorderedOrLost(t *testing.T) {
	for name, disturb := range map[string]func([]githubtest.Delivery) []githubtest.Delivery{
		"repeated": func(d []githubtest.Delivery) []githubtest.Delivery { return slices.Concat(d, d) },
		"reversed": func(d []githubtest.Delivery) []githubtest.Delivery { slices.Reverse(d); return d },
		"lost":     func([]githubtest.Delivery) []githubtest.Delivery { return nil },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.hub.HoldDeliveries()
			_, check := w.story()
			for _, delivery := range disturb(w.hub.DropDeliveries()) {
				status, err := w.hub.Redeliver(delivery.ID)
				w.ok(err)
				require.Equal(t, http.StatusOK, status)
				w.settle()
			}
			if name != "lost" {
				check()
			}
			assert.Len(t, w.poll(), 2)
			check()
		})
	}
}

func TestAnErrorAtAnyRequestLosesAndRepeatsNothing(t *testing.T) {
	for name, fault := range map[string]githubtest.Fault{
		"reading":         {Method: http.MethodGet},
		"before a write":  {Method: http.MethodPost},
		"after the write": {Method: http.MethodPost, After: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.hub.SetWebhook("", "")
			for fault.Status = http.StatusBadGateway; ; fault.Skip++ {
				numbers, check := w.story()
				w.hub.Inject(fault)
				for _, number := range numbers {
					if w.syncIssue(number) != nil {
						w.ok(w.syncIssue(number))
					}
				}
				check()
				if w.hub.ClearFaults() > 0 {
					break
				}
			}
			assert.Greater(t, fault.Skip, 4)
		})
	}
}

func TestSyncsThatRaceAgree(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		w := worldOn(t, storetest.Open(t, backend.Database))
		numbers, check := w.story()
		var racing sync.WaitGroup
		for _, number := range slices.Repeat(numbers, 4) {
			// The loser of a race fails, and the poll below makes up for it.
			racing.Go(func() { _ = w.syncIssue(number) })
		}
		racing.Wait()
		assert.Len(t, w.poll(), 2)
		check()
	})
}

func TestATriggerIsNotHandledUnlessItsWholeOutcomeIs(t *testing.T) {
	w := newWorld(t)
	running := w.working()
	at := store.IssueRef{Repo: repoName, Number: 1}
	outcome := store.Outcome{
		Facts: map[string]task.Fact{running.ID: task.StopRequested{}, "~unknown": task.StopRequested{}},
	}
	require.ErrorIs(t, w.services.Store.HandleTrigger(w.ctx, at, "key", outcome), store.ErrNotFound)
	assert.Equal(t, task.Working, w.one().Phase)

	delete(outcome.Facts, "~unknown")
	w.ok(w.services.Store.HandleTrigger(w.ctx, at, "key", outcome))
	assert.Equal(t, task.Stopped, w.one().Phase)
	assert.ErrorIs(t, w.services.Store.HandleTrigger(w.ctx, at, "key", store.Outcome{}), store.ErrDuplicate)
}
