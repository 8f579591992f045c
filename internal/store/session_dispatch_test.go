package store_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

// offerOf returns the offer of a worker without labels, which leaves sessions that need labels to other workers.
func offerOf(slots int, caps store.Caps) store.Offer {
	return store.Offer{
		Caps: caps, Free: func() int { return slots }, Queues: []string{"any"},
		QueueFor: func(runsOn []string) (string, error) {
			if len(runsOn) > 0 {
				return "", nil
			}
			return "any", nil
		},
	}
}

func dispatch(t testing.TB, s *store.Store, offer store.Offer) []store.Job {
	jobs, _, err := s.DispatchSessions(t.Context(), offer)
	require.NoError(t, err)
	return jobs
}

// flood submits tasks with the IDs name1, name2 and so on, all older than any that come later.
func flood(t *testing.T, s *store.Store, name, repo string, person int64, tasks int) {
	_, err := s.SaveRepository(t.Context(), store.Repository{Name: repo})
	require.NoError(t, err)
	var last task.Task
	for i := range tasks {
		last, err = s.CreateTask(t.Context(),
			task.Task{ID: fmt.Sprint(name, i+1), Repo: repo, Requester: task.Person{ID: person, Name: name}})
		require.NoError(t, err)
	}
	for time.Now().UnixMilli() == last.CreatedAt.UnixMilli() {
		continue
	}
}

// fill dispatches and claims sessions for a worker's free slots, and returns the leases and their tasks' IDs.
func fill(t *testing.T, s *store.Store, slots int, caps store.Caps) (leases []*store.Lease, ids string) {
	for _, job := range dispatch(t, s, offerOf(slots, caps)) {
		lease, err := s.Claim(t.Context(), job, time.Hour)
		require.NoError(t, err)
		leases = append(leases, lease)
		ids = ids + " " + job.Subject
	}
	return leases, strings.TrimSpace(ids)
}

func TestAFloodSharesTheSlots(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		flood(t, s, "flood", "acme/shop", 1, 6)
		_, ids := fill(t, s, 2, store.Caps{})
		assert.Equal(t, "flood1 flood2", ids, "alone, it has them all")

		flood(t, s, "elsewhere", "acme/docs", 1, 1)
		flood(t, s, "colleague", "acme/shop", 2, 1)
		flood(t, s, "stranger", "acme/site", 3, 1)
		_, ids = fill(t, s, 4, store.Caps{})
		assert.Equal(t, "stranger1 elsewhere1 colleague1 flood3", ids)
	})
}

func TestAnEvalWaitsForEveryOtherTask(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		flood(t, s, "flood", "acme/shop", 1, 2)
		trial := task.Task{ID: "trial", Repo: "acme/shop", Requester: task.Person{ID: 2}}
		trial.Trial.Run = "run"
		_, err := s.CreateTask(t.Context(), trial)
		require.NoError(t, err)
		_, ids := fill(t, s, 3, store.Caps{})
		assert.Equal(t, "flood1 flood2 trial", ids)
	})
}

func TestFloodsThatOutnumberTheSlotsAlternate(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		flood(t, s, "a", "acme/shop", 1, 3)
		flood(t, s, "b", "acme/docs", 2, 3)
		flood(t, s, "c", "acme/site", 3, 1)
		var order []string
		for range 7 {
			leases, id := fill(t, s, 1, store.Caps{})
			order = append(order, id)
			require.NoError(t, leases[0].Release(t.Context(), 0))
		}
		assert.Equal(t, strings.Fields("a1 b1 c1 a2 b2 a3 b3"), order)
	})
}

func TestWorkThatHasBegunGoesBeforeAFlood(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		flood(t, s, "a", "acme/shop", 1, 3)
		flood(t, s, "b", "acme/docs", 2, 3)
		leases, _ := fill(t, s, 1, store.Caps{})
		require.NoError(t, leases[0].Release(t.Context(), 0))
		applyAll(t, s, "a1", task.Started{}, task.Prepared{BaseSHA: "base"}, task.StopRequested{},
			task.RetryRequested{})
		_, ids := fill(t, s, 3, store.Caps{})
		assert.Equal(t, "a1 b1 a2", ids)
	})
}

func TestADispatchedSessionFillsASlot(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		flood(t, s, "a", "acme/shop", 1, 5)
		assert.Len(t, dispatch(t, s, offerOf(2, store.Caps{})), 2)
		jobs, again, err := s.DispatchSessions(t.Context(), offerOf(2, store.Caps{}))
		require.NoError(t, err)
		assert.Empty(t, jobs)
		assert.Zero(t, again, "the relay has no reason to ask again")
		assert.Len(t, dispatch(t, s, offerOf(3, store.Caps{})), 1)
	})
}

func TestRelaysThatRaceKeepTheCaps(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		for i, repo := range []string{"acme/shop", "acme/docs", "acme/site"} {
			flood(t, s, fmt.Sprint("ada", i), repo, 1, 4)
		}
		var dispatched atomic.Int64
		race(t, nil, func(int) error {
			jobs, _, err := s.DispatchSessions(t.Context(), offerOf(9, store.Caps{PerPerson: 2}))
			dispatched.Add(int64(len(jobs)))
			return err
		})
		assert.EqualValues(t, 2, dispatched.Load())
	})
}

func TestACapHoldsOnlyItsOwnTasksAndSaysSo(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		caps := store.Caps{PerRepository: 1, PerPerson: 2}
		flood(t, s, "shop", "acme/shop", 1, 3)
		flood(t, s, "docs", "acme/docs", 1, 1)
		flood(t, s, "Ada", "acme/site", 1, 1)
		applyAll(t, s, "shop3", task.Deferred{Reason: "Over budget"})
		leases, ids := fill(t, s, 9, caps)
		assert.Equal(t, "shop1 docs1", ids)

		assert.Empty(t, dispatch(t, s, offerOf(9, caps)))
		for id, reason := range map[string]string{
			"shop2": "acme/shop may have 1 task running",
			"Ada1":  "Ada may have 2 tasks running",
			"shop3": "Over budget",
		} {
			held, err := s.Task(ctx, id)
			require.NoError(t, err)
			assert.Contains(t, held.Reason, reason)
		}
		_, again, err := s.DispatchSessions(ctx, offerOf(9, caps))
		require.NoError(t, err)
		assert.Zero(t, again, "the relay has no reason to ask again")

		require.NoError(t, leases[0].Release(ctx, 0))
		flood(t, s, "other", "acme/blog", 2, 1)
		_, ids = fill(t, s, 9, caps)
		assert.Equal(t, "other1 Ada1", ids)
	})
}

func TestADeliveryThatWasGivenUpOnCannotPassACap(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		flood(t, s, "a", "acme/shop", 1, 1)
		frozen := dispatch(t, s, offerOf(1, store.Caps{}))[0]
		require.NoError(t, s.Undispatch(t.Context(), frozen))
		_, err := s.Claim(t.Context(), frozen, time.Hour)
		require.ErrorIs(t, err, store.ErrNotDue)
		_, ids := fill(t, s, 1, store.Caps{})
		assert.Equal(t, "a1", ids)
	})
}

func TestSessionsFromBeforeFairSchedulingAreScheduledFairly(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		db := atSchemaVersion(t, backend.Database, 4)
		exec := func(statement string, values ...any) {
			_, err := db.Exec(statement, values...)
			require.NoError(t, err)
		}
		exec(`INSERT INTO repositories (name_key, document, sealed_credential) VALUES ('acme/shop', '{}', '')`)
		for i, old := range []task.Task{
			{ID: "a1"},
			{ID: "a2"},
			{ID: "gpu", RunOptions: task.RunOptions{RunsOn: []string{"gpu"}}},
			{ID: "begun", BranchState: task.BranchState{BaseSHA: "base"}},
			{ID: "b1", Requester: task.Person{ID: 2}},
		} {
			old.Repo = "acme/shop"
			old.Phase = task.Queued
			old.Prompt = "nul \x00"
			document, err := json.Marshal(old)
			require.NoError(t, err)
			exec(`INSERT INTO tasks VALUES ($1, 'acme/shop', 'queued', 'queued', $2, $3, 0, 0, 0, '', '', 0, 0, 0, $4)`,
				old.ID, old.Requester.CreatorID(), uuid.NewString(), string(document))
			exec(`INSERT INTO jobs VALUES ('session', $1, '', 0, $2, 1, 9, 0, NULL)`, old.ID, i+1)
		}
		require.NoError(t, db.Close())

		_, ids := fill(t, storetest.Open(t, backend.Database), 9, store.Caps{})
		assert.Equal(t, "begun b1 a1 a2", ids)
	})
}
