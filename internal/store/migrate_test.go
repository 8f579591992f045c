package store_test

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/migrations"
)

// connectTo opens a database without the store, until the test ends.
func connectTo(t testing.TB, location string) *sql.DB {
	driver := "sqlite"
	if store.IsPostgres(location) {
		driver = "pgx"
	}
	db, err := sql.Open(driver, location)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// atSchemaVersion migrates a new database only as far as an old version, so that a test can insert rows of that time.
func atSchemaVersion(t *testing.T, location string, version int64) *sql.DB {
	dialect := goose.DialectSQLite3
	database := migrations.SQLite
	if store.IsPostgres(location) {
		dialect = goose.DialectPostgres
		database = migrations.Postgres
	}
	files, err := migrations.For(database, migrations.Files)
	require.NoError(t, err)
	db := connectTo(t, location)
	provider, err := goose.NewProvider(dialect, db, files)
	require.NoError(t, err)
	_, err = provider.UpTo(t.Context(), version)
	require.NoError(t, err)
	return db
}

const sharedMigration = `-- +goose Up
CREATE TABLE test_notes (id {{autoID}}, big {{int64}} NOT NULL, body {{bytes}} NOT NULL, made_on TEXT NOT NULL);
{{if sqlite}}
INSERT INTO test_notes (big, body, made_on) VALUES (1099511627776, x'00ff', 'sqlite');
{{end}}
{{if postgres}}
INSERT INTO test_notes (big, body, made_on) VALUES (1099511627776, decode('00ff', 'hex'), 'postgres');
{{end}}
`

func TestASharedMigrationRunsOnBothDatabasesAndSurvivesBackups(t *testing.T) {
	oldBackup := backupOf(t, storetest.SQLite(t))

	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, migrations.Files))
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "shared"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "shared/09999_notes.sql"), []byte(sharedMigration), 0o600))
	store.UseMigrations(t, os.DirFS(dir))

	newDatabase := func(t *testing.T, kind string) string {
		if kind == "postgres" {
			return storetest.Servers(t).Database
		}
		return filepath.Join(t.TempDir(), "handoff.db")
	}
	restore := func(t *testing.T, kind string, backup []byte) (location string, schema int64) {
		location = newDatabase(t, kind)
		header, err := store.Restore(t.Context(), location, boxOf(t, storetest.SecretKey), bytes.NewReader(backup))
		require.NoError(t, err)
		return location, header.Schema
	}
	checkNotes := func(t *testing.T, location, wantMadeOn string) {
		db := connectTo(t, location)
		var big int64
		var body []byte
		var madeOn string
		require.NoError(t, db.QueryRow("SELECT big, body, made_on FROM test_notes").Scan(&big, &body, &madeOn))
		assert.Equal(t, []any{int64(1 << 40), []byte{0, 0xff}, wantMadeOn}, []any{big, body, madeOn})
		var nextID int64
		const insert = "INSERT INTO test_notes (big, body, made_on) VALUES (0, '', '') RETURNING id"
		require.NoError(t, db.QueryRow(insert).Scan(&nextID))
		assert.EqualValues(t, 2, nextID)
	}

	for kind, otherKind := range map[string]string{"sqlite": "postgres", "postgres": "sqlite"} {
		t.Run(kind, func(t *testing.T) {
			fresh := newDatabase(t, kind)
			newBackup := backupOf(t, storetest.Open(t, fresh))
			checkNotes(t, fresh, kind)

			upgraded, _ := restore(t, kind, oldBackup)
			checkNotes(t, upgraded, kind)

			moved, schema := restore(t, otherKind, newBackup)
			assert.EqualValues(t, 9999, schema)
			checkNotes(t, moved, kind)
		})
	}
}
