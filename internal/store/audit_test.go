package store_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/audit"
	"github.com/handoff/handoff/internal/policy"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/internal/task"
)

func auditLines(t *testing.T, s *store.Store, f store.AuditFilter) (lines []string) {
	for e, err := range s.AuditEntries(t.Context(), f) {
		require.NoError(t, err)
		lines = append(lines, e.Action+" "+e.Scope+" "+e.Detail)
	}
	return lines
}

func TestTheAuditLogHasWhatCommittedAndNoSecret(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := audit.By(t.Context(), audit.Actor{ID: 1, Name: "Reviewer", Via: audit.ViaAPI})
		created := create(t, s)
		for range 2 { // The second time changes nothing.
			_, _ = s.Apply(ctx, created.ID, task.StopRequested{By: "Reviewer"})
			require.NoError(t, s.ChangePolicy(ctx, "Acme", func(l *policy.Level) { l.Firewall = policy.Disabled }))
			_, err := s.SaveRepository(ctx, store.Repository{
				Name:             "acme-two/x",
				Credential:       store.Credential{Token: "hunter2"},
				MCPConfiguration: "hunter2",
			})
			require.NoError(t, err)
		}
		_, err := saveValue(ctx, s, store.Value{Scope: "acme/shop", Name: "KEY", Text: "hunter2", Secret: true})
		require.NoError(t, err)
		require.NoError(t, s.DeleteValue(ctx, "acme/shop", "KEY"))

		assert.Equal(t, []string{
			"task.stopped acme/shop ",
			`policy.changed acme firewall: unset → "disabled"`,
			"secret.set acme/shop KEY",
			"secret.removed acme/shop KEY",
		}, auditLines(t, s, store.AuditFilter{Actor: "reviewer", Scope: "ACME"}))
		assert.Equal(t, []string{
			"repository.added acme-two/x mcp_configuration changed\nname: unset → \"acme-two/x\"",
			"repository.credential_changed acme-two/x token changed",
		}, auditLines(t, s, store.AuditFilter{Actor: "Reviewer", Action: "repository"}))
		assert.Empty(t, auditLines(t, s, store.AuditFilter{Action: "%"}))
		assert.Empty(t, auditLines(t, s, store.AuditFilter{Actor: "\x00"}))
	})
}

func TestAPublicationIsAuditedOnceInEachPhase(t *testing.T) {
	onBoth(t, func(t *testing.T, s *store.Store) {
		ctx := t.Context()
		_, err := s.SaveRepository(ctx, store.Repository{Name: "acme/shop"})
		require.NoError(t, err)
		assigned := draft()
		assigned.Issue = task.Link{Number: 3, URL: "issues/3"}
		created, err := s.CreateTask(ctx, assigned)
		require.NoError(t, err)
		lease, err := s.Claim(ctx, store.Job{Kind: store.SyncJob, Subject: created.ID}, time.Minute)
		require.NoError(t, err)
		acknowledgeTwice := func() {
			for range 2 {
				require.NoError(t, lease.FinishPublication(ctx, store.Publication{ID: 1, Kind: task.Acknowledge}))
			}
		}
		acknowledgeTwice()
		_, err = s.Apply(ctx, created.ID, task.StopRequested{})
		require.NoError(t, err)
		acknowledgeTwice()
		assert.Equal(t, []string{
			"published.acknowledge acme/shop issues/3 (queued)",
			"published.acknowledge acme/shop issues/3 (stopped)",
		},
			auditLines(t, s, store.AuditFilter{Action: "published"}))
	})
}

func TestWritersAtOnceMakeOneChainThatCannotBeEdited(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		s := storetest.Open(t, backend.Database)
		written := race(t, nil,
			func(i int) error { return s.Audit(t.Context(), "audit.exported", fmt.Sprint(i, " é\x00\xff")) })
		last, err := s.VerifyAudit(t.Context(), "")
		require.NoError(t, err)
		assert.EqualValues(t, written, last.Seq)
		for _, statement := range []string{"DELETE FROM audit_log", "UPDATE audit_log SET detail = ''"} {
			_, err := connectTo(t, backend.Database).Exec(statement)
			assert.ErrorContains(t, err, "append-only")
		}
	})
}

func TestVerifyNamesWhereTheLogWasTamperedWith(t *testing.T) {
	const forge = `INSERT INTO audit_log
		SELECT 4, at, actor_id, actor_name, actor_via, action, scope, task_id, detail, hash
		FROM audit_log WHERE seq = 3`
	const cut = "DELETE FROM audit_log WHERE seq = 3; UPDATE audit_head SET seq = 2"
	for _, c := range []struct {
		statement, want string
		goesOn          bool
	}{
		{"UPDATE audit_log SET actor_name = 'Other' WHERE seq = 2", "entry 2: it was changed", false},
		{"DELETE FROM audit_log WHERE seq = 1", "entry 1: it is missing", false},
		{"DELETE FROM audit_log WHERE seq = 3", "entry 3: entries were removed from the end", false},
		{cut, "entry 3: entries were removed from the end", false},
		{cut, "entry 3: it was changed, or entries before it were removed", true},
		{forge, "entry 4: entries were added", false},
		{"DELETE FROM audit_log; UPDATE audit_head SET seq = 0, link = ''", "the anchor is not in this log", true},
	} {
		path := filepath.Join(t.TempDir(), "handoff.db")
		s := storetest.Open(t, path)
		for i := range 3 {
			require.NoError(t, s.Audit(t.Context(), "audit.exported", fmt.Sprint(i)))
		}
		last, err := s.VerifyAudit(t.Context(), "")
		require.NoError(t, err)
		_, err = s.VerifyAudit(t.Context(), last.Anchor())
		require.NoError(t, err)

		const dropTriggers = "DROP TRIGGER audit_log_keeps_values; DROP TRIGGER audit_log_keeps_rows; "
		_, err = connectTo(t, path).Exec(dropTriggers + c.statement)
		require.NoError(t, err)
		if c.goesOn {
			require.NoError(t, s.Audit(t.Context(), "audit.exported", "later"))
		}
		_, err = s.VerifyAudit(t.Context(), last.Anchor())
		assert.ErrorContains(t, err, c.want, c.statement)
	}
}
