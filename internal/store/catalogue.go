package store

import (
	"context"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/registry"
)

type catalogueRow struct {
	Name        string `gorm:"primaryKey"`
	Version     string `gorm:"primaryKey"`
	PublishedAt int64
	Document    registry.Server `gorm:"serializer:json"`
}

func (catalogueRow) TableName() string { return "catalogue" }

// AddToCatalogue stores a version of an MCP server and makes it the latest. It replaces a version with the same number.
func (s *Store) AddToCatalogue(ctx context.Context, server registry.Server) error {
	return s.write(ctx, func(tx *transaction) error {
		var newest int64
		versions := tx.Model(&catalogueRow{}).Where("name = ?", server.Name)
		if err := versions.Select("COALESCE(MAX(published_at), 0)").Scan(&newest).Error; err != nil {
			return err
		}
		tx.audit("catalogue.added", Instance, server.Name+" "+server.Version)
		row := catalogueRow{server.Name, server.Version, max(tx.now.UnixMilli(), newest+1), server}
		return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&row).Error
	})
}

// RemoveFromCatalogue deletes one version of a server, or every version if version is "". It returns ErrNotFound if
// nothing matches.
func (s *Store) RemoveFromCatalogue(ctx context.Context, name, version string) error {
	if !storable(name + version) {
		return ErrNotFound
	}
	return s.write(ctx, func(tx *transaction) error {
		tx.audit("catalogue.removed", Instance, name+" "+version)
		deleted := tx.Where("name = ?", name).Where(&catalogueRow{Version: version}).Delete(&catalogueRow{})
		return touched(deleted, ErrNotFound)
	})
}

// Catalogue returns every version of every server, by name and then newest first.
func (s *Store) Catalogue(ctx context.Context) ([]registry.Item, error) {
	rows, err := gorm.G[catalogueRow](s.reader).Order("name, published_at DESC").Find(ctx)
	items := make([]registry.Item, len(rows))
	for i, row := range rows {
		published := time.UnixMilli(row.PublishedAt).UTC()
		items[i] = registry.Item{Server: row.Document, Meta: registry.Meta{Official: registry.Official{
			Status:      registry.Active,
			PublishedAt: published,
			UpdatedAt:   published,
			IsLatest:    i == 0 || rows[i-1].Name != row.Name,
		}}}
	}
	return items, err
}
