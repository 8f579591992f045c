package trigger_test

import (
	"bytes"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
)

func TestAfterARestoreOnlyUnansweredRequestsStartTasks(t *testing.T) {
	w := newWorld(t)
	var backup bytes.Buffer
	w.ok(w.services.Store.Backup(w.ctx, &backup))
	taken := w.issue(w.ada)
	w.ok(w.repo.Label(w.ada, taken, "handoff"), w.repo.Comment(w.ada, taken, "/handoff and the total"))
	w.one()
	w.ok(w.repo.Comment(w.bot, taken, "Handoff is working on this."))
	missed := w.issue(w.ada)
	w.ok(w.repo.Label(w.ada, missed, "handoff"), w.hub.Settle(w.ctx))

	box, err := secret.NewBox(storetest.SecretKey)
	w.ok(err)
	database := filepath.Join(t.TempDir(), "restored.db")
	_, err = store.Restore(w.ctx, database, box, bytes.NewReader(backup.Bytes()))
	w.ok(err)
	nextSecond := time.Now().Truncate(time.Second).Add(time.Second)
	w.hub.SetWebhook("", "")
	w.services = app.New(storetest.Open(t, database), w.services.Settings.Env)
	w.reconciler = w.services.NewReconciler(time.Minute)

	started := w.poll()
	require.Len(t, started, 1)
	assert.Equal(t, missed, started[0].Issue.Number)

	require.Eventually(t, func() bool { return time.Now().After(nextSecond) }, time.Minute, 10*time.Millisecond)
	w.ok(w.repo.Comment(w.ada, taken, "/handoff once more"), w.syncIssue(taken))
	assert.Len(t, w.tasks(), 2, "a new request starts a task")
}
