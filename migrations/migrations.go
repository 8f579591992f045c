// Package migrations holds the schema as numbered SQL files, in goose's format. A released migration never changes:
// add the next number instead.
//
// Migrations 1 to 12 were written twice, in the folders sqlite and postgres. Write each new one once, as
// shared/000NN_name.sql, and create that folder if it is missing.
// A shared file is a text/template, with placeholders for the types that differ:
//
//	Placeholder  SQLite                             PostgreSQL
//	{{int64}}    INTEGER                            BIGINT
//	{{bytes}}    BLOB                               BYTEA
//	{{autoID}}   INTEGER PRIMARY KEY AUTOINCREMENT  BIGSERIAL PRIMARY KEY
//
// Put SQL that is for one database only between {{if sqlite}} or {{if postgres}} and {{end}}:
//
//	-- +goose Up
//	CREATE TABLE notes (
//	    id         {{autoID}},
//	    created_at {{int64}} NOT NULL,
//	    body       {{bytes}} NOT NULL
//	);
//	{{if postgres}}
//	ALTER TABLE notes ALTER COLUMN body SET STORAGE EXTERNAL;
//	{{end}}
//
// Both databases must end up with the same tables and columns, because a backup of one can be restored to the other.
// For the same reason, name an {{autoID}} column "id": backups keep the counter of that column only.
package migrations

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"testing/fstest"
	"text/template"
)

// Files holds the folders sqlite, postgres and shared.
//
//go:embed */*.sql
var Files embed.FS

// Database is a kind of database, and the name of its folder.
type Database string

// The supported databases.
const (
	SQLite   Database = "sqlite"
	Postgres Database = "postgres"
)

// For returns all of a database's migrations in one folder, with the placeholders filled in. source is laid out like
// Files.
func For(database Database, source fs.FS) (fs.FS, error) {
	names, err := fs.Glob(source, "*/*.sql")
	if err != nil {
		return nil, err
	}
	merged := fstest.MapFS{} // The standard library's only in-memory file system.
	for _, name := range names {
		folder := path.Dir(name)
		if folder != string(database) && folder != "shared" {
			continue
		}
		sql, err := fs.ReadFile(source, name)
		if err != nil {
			return nil, err
		}
		if folder == "shared" {
			sql, err = database.expand(name, sql)
			if err != nil {
				return nil, fmt.Errorf("expanding a migration: %w", err)
			}
		}
		if merged[path.Base(name)] != nil {
			return nil, fmt.Errorf("the migration %s is both in shared and in %s", path.Base(name), database)
		}
		merged[path.Base(name)] = &fstest.MapFile{Data: sql}
	}
	return merged, nil
}

// expand fills in the placeholders of a shared migration.
func (d Database) expand(name string, sql []byte) ([]byte, error) {
	columnType := func(sqlite, postgres string) func() string {
		if d == Postgres {
			return func() string { return postgres }
		}
		return func() string { return sqlite }
	}
	parsed, err := template.New(name).Funcs(template.FuncMap{
		"int64":    columnType("INTEGER", "BIGINT"),
		"bytes":    columnType("BLOB", "BYTEA"),
		"autoID":   columnType("INTEGER PRIMARY KEY AUTOINCREMENT", "BIGSERIAL PRIMARY KEY"),
		"sqlite":   func() bool { return d == SQLite },
		"postgres": func() bool { return d == Postgres },
	}).Parse(string(sql))
	if err != nil {
		return nil, err
	}
	var expanded bytes.Buffer
	err = parsed.Execute(&expanded, nil)
	return expanded.Bytes(), err
}
