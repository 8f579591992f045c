package store_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/memory"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func statesOf(t *testing.T, s *store.Store, repo string) map[string]memory.State {
	list, err := s.Memories(t.Context(), repo)
	require.NoError(t, err)
	states := map[string]memory.State{}
	for _, m := range list {
		states[m.ID] = m.State
	}
	return states
}

func propose(t *testing.T, lease *store.Lease, id string) {
	_, err := lease.Propose(t.Context(), memory.Memory{ID: id, Fact: "Fact " + id})
	require.NoError(t, err)
}

func TestOnlyAMergeActivatesATasksProposals(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		ended := map[string]task.Task{}
		for _, name := range []string{"merged", "closed", "working"} {
			created := create(t, s)
			lease := claim(t, s, created.ID, time.Hour)
			facts := []task.Fact{task.Started{}, task.Prepared{BaseRef: "main", BaseSHA: "b"}}
			_, err := lease.Save(ctx, store.Progress{Observed: facts})
			require.NoError(t, err)
			propose(t, lease, name)
			if name != "working" {
				_, err = s.Apply(ctx, created.ID, task.StopRequested{By: "Ada"})
				require.NoError(t, err)
			}
			ended[name], err = s.Apply(ctx, created.ID, task.PullRequestEnded{Merged: name != "closed"})
			require.NoError(t, err)
		}
		repo := ended["merged"].Repo
		assert.Equal(t,
			map[string]memory.State{"merged": memory.Active, "closed": memory.Proposed, "working": memory.Proposed},
			statesOf(t, s, repo))

		for _, over := range ended {
			_, err := s.DeleteTask(ctx, over.ID)
			require.NoError(t, err)
		}
		require.NoError(t, s.RenameRepository(ctx, repo, "acme/renamed"))
		assert.Equal(t, map[string]memory.State{"merged": memory.Active}, statesOf(t, s, "acme/renamed"))
		assert.Empty(t, statesOf(t, s, repo))
	})
}

func TestAnUndoBringsARewoundProposalBack(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		created := create(t, s)
		lease := claim(t, s, created.ID, time.Hour)
		for _, turn := range []string{"1", "2"} {
			started := event.New(event.TurnStart{TurnID: turn})
			_, err := lease.Save(t.Context(), store.Progress{Events: []event.Event{started}})
			require.NoError(t, err)
			propose(t, lease, turn)
		}
		after := func(p event.Payload) map[string]memory.State {
			revision := store.Revision{Events: []event.Event{event.New(p)}, Fact: task.ProposalsChanged{}}
			_, err := s.Revise(t.Context(), created.ID, revision)
			require.NoError(t, err)
			return statesOf(t, s, created.Repo)
		}
		assert.Equal(t, map[string]memory.State{"1": memory.Proposed}, after(event.Rewound{BeforeTurn: 2}))
		assert.Len(t, after(event.RewindUndone{}), 2)
	})
}

func TestUnusedFactsAreForgottenUnlessAWriterWroteThem(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		open := create(t, s)
		lease := claim(t, s, open.ID, time.Hour)
		old := time.Now().Add(-memory.Lifetime - time.Hour)
		require.NoError(t, s.ChangeMemories(ctx, open.Repo, func(list *memory.List) error {
			*list = memory.List{
				{ID: "unused", State: memory.Active, UsedAt: old},
				{ID: "orphan", State: memory.Proposed, UsedAt: old, TaskID: "over"},
				{ID: "used", State: memory.Active, UsedAt: old},
				{ID: "recent", State: memory.Active, UsedAt: old.Add(2 * time.Hour)},
				{ID: "own", State: memory.Active, UsedAt: old, Author: "Ada"},
				{ID: "waiting", State: memory.Proposed, UsedAt: old, TaskID: open.ID},
			}
			return nil
		}))
		require.NoError(t, lease.RecordRecall(ctx, []string{"used"}))
		kept := map[string]memory.State{
			"used": memory.Active, "recent": memory.Active, "own": memory.Active, "waiting": memory.Proposed,
		}
		assert.Equal(t, kept, statesOf(t, s, open.Repo))

		require.NoError(t, s.ForgetMemories(ctx, time.Now()))
		assert.Equal(t, kept, statesOf(t, s, open.Repo))
		forgotten, err := s.AuditPage(ctx, store.AuditFilter{Action: "memory.forgotten"}, 10)
		require.NoError(t, err)
		assert.Len(t, forgotten, 2)
	})
}

func TestAFactThatIsAddedManyTimesAtOnceIsStoredOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		repo := create(t, s).Repo
		race(t, nil, func(i int) error {
			return s.ChangeMemories(t.Context(), repo, func(list *memory.List) error {
				_, err := list.Add(memory.Memory{ID: fmt.Sprint(i), Fact: "Use cents.", Author: "Ada"})
				return err
			})
		})
		assert.Len(t, statesOf(t, s, repo), 1)
	})
}
