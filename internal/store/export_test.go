package store

import (
	"fmt"
	"io/fs"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// UseMigrations replaces the migration files until the test ends. The test must not be parallel.
func UseMigrations(t *testing.T, files fs.FS) {
	original := migrationFiles
	migrationFiles = files
	t.Cleanup(func() { migrationFiles = original })
}

// TaskTables are the tables that DeleteTask empties of a task.
var TaskTables = taskTables

// TablesWithTaskID lists the tables of the schema that have a task_id column.
func (s *Store) TablesWithTaskID(t *testing.T) []string {
	tables, err := tablesOf(s.read(t.Context()))
	require.NoError(t, err)
	return slices.DeleteFunc(tables, func(table string) bool {
		columns, err := columnsOf(s.read(t.Context()), table)
		require.NoError(t, err)
		return !slices.Contains(columns, "task_id")
	})
}

// Tables lists the tables of the schema.
func (s *Store) Tables(t *testing.T) []string {
	tables, err := tablesOf(s.read(t.Context()))
	require.NoError(t, err)
	return tables
}

// Dump returns a table's rows as text.
func (s *Store) Dump(t *testing.T, table string) (dump []string) {
	var rows []map[string]any
	require.NoError(t, s.read(t.Context()).Table(table).Find(&rows).Error)
	for _, row := range rows {
		dump = append(dump, fmt.Sprint(row))
	}
	return dump
}
