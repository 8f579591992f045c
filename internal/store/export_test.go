package store

import (
	"io/fs"
	"testing"
)

// UseMigrations replaces the migration files until the test ends. The test must not be parallel.
func UseMigrations(t *testing.T, files fs.FS) {
	original := migrationFiles
	migrationFiles = files
	t.Cleanup(func() { migrationFiles = original })
}
