package store_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/registry"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

func TestValuesBelongToOneScope(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		for _, value := range []store.Value{
			{Scope: "Acme", Name: "KEY", Text: "first", Secret: true, Selected: []string{"acme/shop"}},
			{Scope: "ACME", Name: "KEY", Text: "line\n日本語", Secret: true, Selected: []string{}},
			{Scope: "Acme/Shop", Name: "KEY", Text: "own"},
			{Scope: "other", Name: "KEY", Text: "theirs"},
		} {
			_, err := saveValue(ctx, s, value)
			require.NoError(t, err)
		}
		values, err := s.Values(ctx, "acme")
		require.NoError(t, err)
		require.Len(t, values, 1)
		assert.Equal(t, "line\n日本語", values[0].Text)
		assert.Equal(t, []string{}, values[0].Selected, "no repository is not all of them")

		organizations, err := s.Organizations(ctx)
		require.NoError(t, err)
		assert.Equal(t, []store.Scope{"acme", "other"}, organizations)

		require.NoError(t, s.DeleteValue(ctx, "aCme", "KEY"))
		require.ErrorIs(t, s.DeleteValue(ctx, "acme", "KEY"), store.ErrNotFound)
		values, err = s.AllValues(ctx)
		require.NoError(t, err)
		assert.Len(t, values, 2)
	})
}

func TestConcurrentPolicyChangesAllCount(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		assert.Equal(t, 8, race(t, nil, func(int) error {
			return s.ChangePolicy(ctx, store.Instance, func(l *policy.Level) { l.RegistryURL += "x" })
		}))
		require.NoError(t, s.ChangePolicy(ctx, "Acme", func(l *policy.Level) {
			l.Agent = policy.Enabled
			l.ManagedSettings = json.RawMessage(`{"allowedMcpServers":[]}`)
		}))
		policies, err := s.Policies(ctx, store.Scope("ACME/shop").Lineage()...)
		require.NoError(t, err)
		assert.Equal(t, store.Policy{Level: policy.Level{RegistryURL: "xxxxxxxx"}}, policies.Of(store.Instance))
		assert.JSONEq(t, `{"allowedMcpServers":[]}`, string(policies.Of("acme").ManagedSettings))
		assert.WithinDuration(t, time.Now(), policies.Of("acme").AgentChangedAt, time.Minute)
		assert.Zero(t, policies.Of("acme/shop"))
	})
}

func TestAddingAKnownRepositoryChangesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		known, err := s.AddRepository(t.Context(), store.Repository{Name: "acme/shop"})
		require.NoError(t, err)
		assert.True(t, known.Enabled)
		added, err := s.AddRepository(t.Context(), store.Repository{Name: "acme/docs"})
		require.NoError(t, err)
		assert.Greater(t, added.ID, known.ID)
	})
}

func TestTheVersionAddedLastIsTheLatest(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		latest := func() (versions []string) {
			items, err := s.Catalogue(ctx)
			require.NoError(t, err)
			for _, item := range items {
				if item.Meta.Official.IsLatest {
					versions = append(versions, item.Server.Version)
				}
			}
			return versions
		}
		for _, version := range []string{"2", "3", "1", "2"} {
			require.NoError(t, s.AddToCatalogue(ctx, registry.Server{Name: "org.acme/tickets", Version: version}))
		}
		assert.Equal(t, []string{"2"}, latest())
		require.NoError(t, s.RemoveFromCatalogue(ctx, "org.acme/tickets", "2"))
		assert.Equal(t, []string{"1"}, latest())
		require.ErrorIs(t, s.RemoveFromCatalogue(ctx, "", ""), store.ErrNotFound)
		require.NoError(t, s.RemoveFromCatalogue(ctx, "org.acme/tickets", ""))
		assert.Empty(t, latest())
	})
}

func TestAttachmentsBelongToTheirTaskAndNeedTheLease(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		owner := create(t, s)
		data := []byte("\x89PNG\x00\xff")
		lease := claim(t, s, owner.ID, time.Hour)
		id, err := lease.SaveAttachment(ctx, "image/png", data)
		require.NoError(t, err)
		again, err := lease.SaveAttachment(ctx, "image/\x00", data)
		require.NoError(t, err)
		assert.Equal(t, id, again)

		stored, err := s.Attachment(ctx, owner.ID, id)
		require.NoError(t, err)
		assert.Equal(t, store.Attachment{TaskID: owner.ID, ID: id, MIME: "image/png", Data: data}, stored)
		_, err = s.Attachment(ctx, create(t, s).ID, id)
		require.ErrorIs(t, err, store.ErrNotFound)

		_, err = s.Apply(ctx, owner.ID, task.StopRequested{By: "Ada"})
		require.NoError(t, err)
		_, err = lease.SaveAttachment(ctx, "image/png", []byte("late"))
		require.ErrorIs(t, err, store.ErrLeaseLost)
	})
}

func saveValue(ctx context.Context, s *store.Store, value store.Value) (store.Value, error) {
	return s.ChangeValue(ctx, value.Scope, value.Name, func(stored *store.Value, _ []store.Value) error {
		*stored = value
		return nil
	})
}
