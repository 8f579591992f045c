package store_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func TestARemovedRepositoryLeavesNothingToInherit(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		const name = "acme/shop"
		lease := fillRepository(t, s)
		before := ok(s.Repository(ctx, name))
		require.NoError(t, s.AddEndpoint(ctx, store.Endpoint{ID: "both", Scopes: []string{name, "other"}}))
		for _, id := range []string{"e", "both"} {
			sent := store.Delivery{EndpointID: id, Notice: task.Notice{TaskID: lease.Subject, Repo: name}}
			require.NoError(t, s.RecordDelivery(ctx, "to "+id, sent, ""))
			assert.Len(t, ok(s.Deliveries(ctx, id)), 1)
		}
		assert.NotEmpty(t, ok(s.AuditPage(ctx, store.AuditFilter{Words: []string{"zebra", "SHOP"}}, 10)))

		require.ErrorIs(t, s.RemoveRepository(ctx, name), task.ErrStale, "a task is running")
		ok(s.Apply(ctx, lease.Subject, task.StopRequested{By: "Ada"}))
		require.NoError(t, s.RemoveRepository(ctx, name))
		require.ErrorIs(t, s.RemoveRepository(ctx, name), store.ErrNotFound)

		for _, table := range s.Tables(t) {
			if !slices.Contains([]string{"audit_log", "spending", "outcomes", "policies"}, table) {
				assert.Empty(t, rowsNaming(t, s, table, name), table)
			}
		}
		assert.EqualValues(t, 7, ok(s.Spent(ctx, store.Instance, time.Now())).Tokens)
		assert.Equal(t, []string{}, ok(s.Values(ctx, "acme"))[0].Selected, "nil would select every repository")
		endpoints := ok(s.Endpoints(ctx))
		require.Len(t, endpoints, 1, "a webhook without scopes would hear of every repository")
		assert.Equal(t, []string{"other"}, endpoints[0].Scopes)

		assert.NotEqual(t, before.ID, ok(s.AddRepository(ctx, store.Repository{Name: name})).ID)
		assert.Zero(t, ok(s.Spent(ctx, name, time.Now())).Tokens)
		left := ok(s.Policies(ctx)).Of(name)
		assert.Zero(t, left.Level)
		assert.NotZero(t, left.AgentChangedAt, "old labels and comments start no task")
		ok(s.VerifyAudit(ctx, ""))
	})
}

func TestARenameKeepsItsPolicyUnderARemovedRepositorysName(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		fillRepository(t, s)
		ok(s.AddRepository(ctx, store.Repository{Name: "acme/gone"}))
		require.NoError(t, s.RemoveRepository(ctx, "acme/gone"))
		require.NoError(t, s.RenameRepository(ctx, "acme/shop", "acme/gone"))
		assert.Equal(t, policy.Disabled, ok(s.Policies(ctx)).Of("acme/gone").Firewall)
	})
}
