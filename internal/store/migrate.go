package store

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
	"gorm.io/gorm"

	"github.com/handoff/handoff/migrations"
)

func newMigrator(db *gorm.DB, options ...goose.ProviderOption) (*goose.Provider, error) {
	dialect := goose.DialectSQLite3
	folder := "sqlite"
	if onPostgres(db) {
		dialect = goose.DialectPostgres
		folder = "postgres"
	}
	files, err := fs.Sub(migrations.Files, folder)
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(dialect, pool(db), files, options...)
}

func migrate(ctx context.Context, db *gorm.DB, options ...goose.ProviderOption) error {
	provider, err := newMigrator(db, options...)
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("migrating: %w", err)
	}
	current, known, err := provider.GetVersions(ctx)
	if err == nil && current > known {
		return fmt.Errorf("its schema is version %d, and this Handoff knows up to %d: upgrade Handoff", current, known)
	}
	return err
}
