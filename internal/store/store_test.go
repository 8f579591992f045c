package store_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

func onBoth(t *testing.T, test func(*testing.T, *store.Store)) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		s := storetest.Open(t, backend.Database)
		_, err := s.SaveRepository(t.Context(), store.Repository{Name: "Acme/Shop", Enabled: true})
		require.NoError(t, err)
		test(t, s)
	})
}

func draft() task.Task {
	return task.Task{
		ID:        uuid.NewString(),
		Repo:      "Acme/Shop",
		Prompt:    "nul \x00 and 日本語",
		Requester: task.Person{ID: 1, Name: "Ada"},
	}
}

func create(t *testing.T, s *store.Store) task.Task {
	created, err := s.CreateTask(t.Context(), draft())
	require.NoError(t, err)
	return created
}

func claim(t *testing.T, s *store.Store, id string, term time.Duration) *store.Lease {
	lease, err := s.Claim(t.Context(), store.Job{Kind: store.SessionJob, Subject: id}, term)
	require.NoError(t, err)
	return lease
}

func info(text string) store.Progress {
	return store.Progress{Events: []event.Event{event.New(event.SessionInfo{Message: text})}}
}

// race runs the function in several goroutines at once, and counts those that succeed.
func race(t *testing.T, lost error, try func(i int) error) (won int) {
	outcomes := make([]error, 8)
	var racers sync.WaitGroup
	for i := range outcomes {
		racers.Go(func() { outcomes[i] = try(i) })
	}
	racers.Wait()
	for _, err := range outcomes {
		if err == nil {
			won++
		} else {
			require.ErrorIs(t, err, lost)
		}
	}
	return won
}

func TestATaskIsStoredWithItsJob(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		created := create(t, s)
		loaded, err := s.Task(t.Context(), created.ID)
		require.NoError(t, err)
		assert.Equal(t, created, loaded)

		offer := offerOf(9, store.Caps{})
		assert.Equal(t, []store.Job{{Kind: store.SessionJob, Subject: created.ID, Generation: 1, Queue: "any"}},
			dispatch(t, s, offer))
		assert.Empty(t, dispatch(t, s, offer))

		for _, id := range []string{"missing", "\x00", "\xff", "' OR 1=1 --"} {
			_, err = s.Task(t.Context(), id)
			assert.ErrorIs(t, err, store.ErrNotFound)
		}
	})
}

func TestATriggerAndAnIssueEachGiveOneTask(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		for _, mark := range []func(*task.Task, int){
			func(d *task.Task, _ int) { d.Trigger = "the same" },
			func(d *task.Task, i int) {
				d.Trigger = fmt.Sprint(i)
				d.Issue.Number = 5
			},
		} {
			assert.Equal(t, 1, race(t, store.ErrDuplicate, func(i int) error {
				d := draft()
				mark(&d, i)
				_, err := s.CreateTask(t.Context(), d)
				return err
			}))
		}
	})
}

func TestOneWorkerGetsAJob(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		job := store.Job{Kind: store.SessionJob, Subject: create(t, s).ID}
		assert.Equal(t, 1, race(t, store.ErrNotDue, func(int) error {
			_, err := s.Claim(t.Context(), job, time.Hour)
			return err
		}))
	})
}

func TestAWorkerThatLostItsLeaseWritesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		id := create(t, s).ID
		silent := claim(t, s, id, -time.Second)
		taken, err := s.ExpireLeases(ctx)
		require.NoError(t, err)
		assert.Equal(t, 1, taken)
		after, err := s.Task(ctx, id)
		require.NoError(t, err)
		assert.Equal(t, 1, after.Outages)

		_, err = s.Apply(ctx, id, task.HandedOver{}) // Due at once, rather than after the backoff.
		require.NoError(t, err)
		next := claim(t, s, id, time.Hour)
		_, err = silent.Save(ctx, info("late"))
		assert.ErrorIs(t, err, store.ErrLeaseLost)
		assert.ErrorIs(t, silent.Renew(ctx, time.Hour), store.ErrLeaseLost)
		assert.ErrorIs(t, silent.Release(ctx, 0), store.ErrLeaseLost)
		require.NoError(t, next.Renew(ctx, time.Hour))

		_, err = s.Apply(ctx, id, task.StopRequested{By: "Ada"})
		require.NoError(t, err)
		_, err = next.Save(ctx, info("after the stop"))
		assert.ErrorIs(t, err, store.ErrLeaseLost)
		_, again, err := s.DispatchSessions(ctx, offerOf(9, store.Caps{}))
		require.NoError(t, err)
		assert.Zero(t, again, "a stopped task does not start by itself")
	})
}

func TestProgressIsStoredWholeOrNotAtAll(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		id := create(t, s).ID
		lease := claim(t, s, id, time.Hour)
		// On SQLite, writes that fail share a commit with writes that succeed.
		assert.Equal(t, 4, race(t, task.ErrStale, func(i int) error {
			progress := info("turn")
			progress.Checkpoint = &store.Checkpoint{Turn: i, Tree: "tree", Pack: []byte{0, byte(i % 2), 0xff}}
			progress.Diff = &store.Diff{Patch: []byte{byte(i % 2), 0xfe}}
			if i%2 == 1 {
				progress.Fact = task.TurnFinished{} // Stale: the task is not working.
			}
			_, err := lease.Save(ctx, progress)
			return err
		}))

		events, err := s.Events(ctx, id, 0, -1)
		require.NoError(t, err)
		require.Len(t, events, 5)
		for i, e := range events[1:] {
			assert.EqualValues(t, i+2, e.Seq)
			assert.Equal(t, events[i].ID, *e.ParentID)
		}
		var packs [][]byte
		for pack, err := range s.Packs(ctx, id) {
			require.NoError(t, err)
			packs = append(packs, pack)
		}
		assert.Equal(t, [][]byte{{0, 0, 0xff}, {0, 0, 0xff}, {0, 0, 0xff}, {0, 0, 0xff}}, packs)
		diff, err := s.Diff(ctx, id)
		require.NoError(t, err)
		assert.Equal(t, []byte{0, 0xfe}, diff.Patch)
	})
}

func TestAPanicInAWriteIsAnErrorAndTheStoreGoesOn(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		id := create(t, s).ID
		// Revise appends its events, and then panics on the nil fact.
		_, err := s.Revise(t.Context(), id, store.Revision{Events: info("rolled back").Events})
		require.ErrorContains(t, err, "internal error")
		last, err := s.LastSeq(t.Context(), id)
		require.NoError(t, err)
		assert.EqualValues(t, 1, last)
		_, err = s.Apply(t.Context(), id, task.StopRequested{})
		assert.NoError(t, err)
	})
}

func TestTheInboxIsReadOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		created := create(t, s)
		lease := claim(t, s, created.ID, time.Hour)
		for _, fact := range []task.Fact{task.Started{}, task.Prepared{BaseSHA: "base"}} {
			_, err := lease.Apply(ctx, fact)
			require.NoError(t, err)
		}
		read, err := lease.ReadInbox(ctx, "")
		require.NoError(t, err)
		require.Len(t, read, 1)
		message, _ := event.As[event.UserMessage](read[0])
		assert.Equal(t, event.UserMessage{Content: created.Prompt, Author: "Ada"}, message)
		read, err = lease.ReadInbox(ctx, "")
		require.NoError(t, err)
		assert.Empty(t, read)
	})
}

func TestAJobScheduledWhileHeldRunsAgain(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		job := store.Job{Kind: store.SyncJob, Subject: create(t, s).ID}
		require.NoError(t, s.SyncSoon(ctx, job.Subject))
		lease, err := s.Claim(ctx, job, time.Hour)
		require.NoError(t, err)
		require.NoError(t, s.SyncSoon(ctx, job.Subject))
		require.NoError(t, lease.Release(ctx, time.Hour))
		_, err = s.Claim(ctx, job, time.Hour)
		assert.NoError(t, err, "the poll in an hour must not replace the hint")
	})
}

func TestTasksAreFilteredAndPaged(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		for range 3 {
			create(t, s)
		}
		stopped, err := s.Apply(ctx, create(t, s).ID, task.StopRequested{})
		require.NoError(t, err)
		found, err := s.Tasks(ctx, store.TaskFilter{Repo: "acme/SHOP", States: []string{"cancelled"}})
		require.NoError(t, err)
		assert.Equal(t, []task.Task{stopped}, found)

		filter := store.TaskFilter{Phases: task.RunningPhases, Limit: 2, Offset: 2}
		found, err = s.Tasks(ctx, filter)
		require.NoError(t, err)
		assert.Len(t, found, 1)
		count, err := s.CountTasks(ctx, filter)
		require.NoError(t, err)
		assert.EqualValues(t, 3, count)
	})
}

func TestRepositoriesAndSettingsRoundTrip(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		saved, err := s.SaveRepository(ctx,
			store.Repository{Name: "acme/shop", GitURL: "/srv/shop", Credential: store.Credential{Token: "t"}})
		require.NoError(t, err)
		loaded, err := s.Repository(ctx, "ACME/shop")
		require.NoError(t, err)
		assert.Equal(t, saved, loaded)
		listed, err := s.Repositories(ctx)
		require.NoError(t, err)
		saved.Credential = store.Credential{}
		assert.Equal(t, []store.Repository{saved}, listed)

		value := "unset"
		require.NoError(t, s.Setting(ctx, "colour", &value))
		assert.Equal(t, "unset", value)
		require.NoError(t, s.SaveSetting(ctx, "colour", "red"))
		require.NoError(t, s.SaveSetting(ctx, "colour", "blue"))
		require.NoError(t, s.Setting(ctx, "colour", &value))
		assert.Equal(t, "blue", value)
	})
}

func TestTokensExpireAndAreSpentOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		admin, err := s.FirstAdmin(ctx)
		require.NoError(t, err)
		token, err := s.IssueToken(ctx, store.SignInLink, admin.ID, time.Hour)
		require.NoError(t, err)
		expired, err := s.IssueToken(ctx, store.SignInLink, admin.ID, -time.Second)
		require.NoError(t, err)

		_, err = s.TokenUser(ctx, store.SignInLink, expired)
		assert.ErrorIs(t, err, store.ErrNotFound)
		_, err = s.TokenUser(ctx, store.BrowserSession, token)
		assert.ErrorIs(t, err, store.ErrNotFound)
		require.NoError(t, s.Prune(ctx))
		user, err := s.TokenUser(ctx, store.SignInLink, token)
		require.NoError(t, err)
		assert.Equal(t, admin, user)
		assert.Equal(t, 1, race(t, store.ErrNotFound, func(int) error { return s.SpendToken(ctx, token) }))
	})
}
