package store

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
	"gorm.io/gorm"

	"github.com/handoff/handoff/migrations"
)

// migrationFiles is a variable so that a test can add a migration.
var migrationFiles fs.FS = migrations.Files

func newMigrator(db *gorm.DB, options ...goose.ProviderOption) (*goose.Provider, error) {
	dialect := goose.DialectSQLite3
	database := migrations.SQLite
	if onPostgres(db) {
		dialect = goose.DialectPostgres
		database = migrations.Postgres
	}
	files, err := migrations.For(database, migrationFiles)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(dialect, pool(db), files, options...)
}

// migrate brings the schema up to date. It refuses a schema that a newer Handoff has written.
func migrate(ctx context.Context, db *gorm.DB, options ...goose.ProviderOption) error {
	provider, err := newMigrator(db, options...)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrating: %w", err)
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return fmt.Errorf("reading the schema's version: %w", err)
	}
	if current > known {
		return fmt.Errorf("its schema is version %d, and this Handoff knows up to %d: upgrade Handoff", current, known)
	}
	if err := fillWordParts(ctx, db); err != nil {
		return fmt.Errorf("indexing stored tasks for search: %w", err)
	}
	return nil
}
