package store_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
)

func boxOf(t *testing.T, key string) *secret.Box {
	box, err := secret.NewBox(key)
	require.NoError(t, err)
	return box
}

func backupOf(t *testing.T, s *store.Store) []byte {
	var backup bytes.Buffer
	require.NoError(t, s.Backup(t.Context(), &backup))
	return backup.Bytes()
}

// edited replaces text in a backup. If a box is given, it also signs the backup again.
func edited(t *testing.T, backup []byte, box *secret.Box, old, replacement string) []byte {
	plain, err := gzip.NewReader(bytes.NewReader(backup))
	require.NoError(t, err)
	content, err := io.ReadAll(plain)
	require.NoError(t, err)
	require.Contains(t, string(content), old)
	text := strings.Replace(string(content), old, replacement, 1)
	if box != nil {
		text = text[:strings.LastIndex(text, `{"signature"`)]
		sum := sha256.Sum256([]byte(text))
		text += fmt.Sprintf("{\"signature\":%q}\n", box.Sign(append([]byte("handoff-backup content "), sum[:]...)))
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, text)
	require.NoError(t, writer.Close())
	return packed.Bytes()
}

func TestARefusedRestoreLeavesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		box := boxOf(t, storetest.SecretKey)
		source := storetest.SQLite(t)
		gone, err := source.AddUser(t.Context(), store.User{Name: "Gone"}, nil)
		require.NoError(t, err)
		require.NoError(t, source.RemoveUser(t.Context(), gone.ID))
		backup := backupOf(t, source)
		restore := func(box *secret.Box, file []byte) error {
			_, err := store.Restore(t.Context(), backend.Database, box, bytes.NewReader(file))
			return err
		}
		for _, bad := range []struct {
			cause string
			file  []byte
		}{
			{"not a file that", nil}, {"not a file that", []byte("SQLite format 3")},
			{"cut short", backup[:len(backup)-1]}, {"cut short", backup[:len(backup)*2/3]},
			{"damaged", append(bytes.Clone(backup), backup...)},
			{"signature does not fit", edited(t, backup, nil, "admin@handoff", "other@handoff")},
			{"format is version 2", edited(t, backup, box, `"format":1`, `"format":2`)},
			{"upgrade Handoff", edited(t, backup, box, `"schema":`, `"schema":99`)},
			{"filling the table users", edited(t, backup, box, `"is_admin"`, `"unknown"`)},
		} {
			assert.ErrorContains(t, restore(box, bad.file), bad.cause)
			_, err := store.OpenToRead(t.Context(), backend.Database, box)
			require.ErrorIs(t, err, store.ErrNotFound, bad.cause)
		}
		assert.ErrorContains(t, restore(boxOf(t, "some other key entirely"), backup), "another secret key")

		require.NoError(t, restore(box, backup))
		next, err := storetest.Open(t, backend.Database).AddUser(t.Context(), store.User{Name: "Next"}, nil)
		require.NoError(t, err)
		assert.Greater(t, next.ID, gone.ID, "nobody inherits the tasks of a removed person")
		assert.ErrorContains(t, restore(box, backup), "a restore replaces no")
	})
}

// hookedBuffer calls between before each write. A backup's first write comes before it has read any table.
type hookedBuffer struct {
	bytes.Buffer
	between func()
}

func (m *hookedBuffer) Write(p []byte) (int, error) {
	m.between()
	return m.Buffer.Write(p)
}

func TestABackupIsAConsistentSnapshot(t *testing.T) {
	storetest.Each(t, func(t *testing.T, backend storetest.Backend) {
		ctx := t.Context()
		source := storetest.Open(t, backend.Database)
		require.NoError(t, source.Audit(ctx, "test.before", ""))
		writes := 0
		backup := hookedBuffer{between: func() {
			writes++
			if writes < 20 {
				require.NoError(t, source.Audit(ctx, "test.meanwhile", ""))
				_, err := source.AddUser(ctx, store.User{Name: "Late"}, nil)
				require.NoError(t, err)
			}
		}}
		require.NoError(t, source.Backup(ctx, &backup))

		path := t.TempDir() + "/handoff.db"
		_, err := store.Restore(ctx, path, boxOf(t, storetest.SecretKey), bytes.NewReader(backup.Bytes()))
		require.NoError(t, err)
		restored := storetest.Open(t, path)
		last, err := restored.VerifyAudit(ctx, "")
		require.NoError(t, err)
		assert.Equal(t, "backup.restored", last.Action)
		assert.EqualValues(t, 2, last.Seq)
		users, err := restored.Users(ctx)
		require.NoError(t, err)
		assert.Len(t, users, 1)
	})
}
