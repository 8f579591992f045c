package store

import (
	"context"
	"fmt"
	"log/slog"

	"gorm.io/gorm"
)

const (
	// minShrinkPages is about a megabyte. Less is left for new rows to reuse.
	minShrinkPages = 256
	// shrinkPages is how many pages one step gives back. Other writes wait for a step, so it is small.
	shrinkPages = 2000
)

// Shrink gives the space of deleted rows back to the file system. PostgreSQL's autovacuum needs no such help.
func (s *Store) Shrink(ctx context.Context) error {
	if s.batcher == nil {
		return nil
	}
	db := s.writer.WithContext(ctx)
	free := pragma(db, "freelist_count")
	if free < minShrinkPages {
		return nil
	}
	for range (free + shrinkPages - 1) / shrinkPages {
		// The pragma frees one page for each row that is read from it.
		var rows []map[string]any
		if err := db.Raw(fmt.Sprintf("PRAGMA incremental_vacuum(%d)", shrinkPages)).Scan(&rows).Error; err != nil {
			return fmt.Errorf("shrinking the database: %w", err)
		}
	}
	return db.Exec("PRAGMA wal_checkpoint(PASSIVE)").Error
}

// allowShrinking rewrites a SQLite file that was created without auto_vacuum, if a tenth of it is free. The rewrite
// blocks every write, so it happens only while the store opens. A failure leaves the file as it was.
func allowShrinking(db *gorm.DB) {
	if pragma(db, "auto_vacuum") != 0 || pragma(db, "freelist_count")*10 < pragma(db, "page_count") {
		return
	}
	if err := db.Exec("PRAGMA auto_vacuum = INCREMENTAL; VACUUM; PRAGMA wal_checkpoint(PASSIVE)").Error; err != nil {
		slog.Warn("compacting the database failed", "error", err)
	}
}

// pragma returns a number that SQLite keeps, or zero if it cannot be read.
func pragma(db *gorm.DB, name string) (value int) {
	db.Raw("PRAGMA " + name).Scan(&value)
	return value
}
