package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/pressly/goose/v3/lock"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/task"
)

// restoration is a backup that has been read to its end and found whole.
type restoration struct {
	BackupHeader
	file io.ReadSeeker
	box  *secret.Box
}

// Restore makes a database from a backup, at a location that has none, and migrates it.
// If it fails, it leaves none.
func Restore(ctx context.Context, location string, box *secret.Box, file io.ReadSeeker) (BackupHeader, error) {
	header, err := readBackup(file, box, func(backupLine) error { return ctx.Err() })
	if err != nil {
		return header, err
	}
	r := restoration{header, file, box}
	if IsPostgres(location) {
		return header, r.toPostgres(ctx, location)
	}
	return header, r.toSQLite(ctx, location)
}

// toSQLite builds the file aside, so that nothing ever opens half of it.
func (r restoration) toSQLite(ctx context.Context, path string) error {
	for _, file := range []string{path, path + "-wal", path + "-shm"} {
		if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
			return errors.Join(err,
				fault.Permanent("Stop Handoff and move "+filepath.Base(path)+"* away, or use another HANDOFF_DATA_DIR.",
					"%s exists, and a restore replaces no database", file))
		}
	}
	dir, err := os.MkdirTemp(filepath.Dir(path), "restoring-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	draft := filepath.Join(dir, "draft.db")
	db, err := connectSQLite(draft, "&_pragma=synchronous(FULL)", 1)
	if err != nil {
		return err
	}
	if err := errors.Join(r.fill(ctx, db), pool(db).Close(), os.Chmod(draft, 0o600)); err != nil {
		return err
	}
	return os.Link(draft, path) // Unlike a rename, it fails if a server has started meanwhile.
}

func (r restoration) toPostgres(ctx context.Context, location string) error {
	db, err := connect(postgres.Open(location), 2)
	if err != nil {
		return fmt.Errorf("opening the database: %w", err)
	}
	defer pool(db).Close()
	return db.WithContext(ctx).Connection(func(held *gorm.DB) error {
		// This is the lock for migrating, so a node that starts meanwhile waits. It ends with the connection.
		var locked bool
		if err := held.Raw("SELECT pg_try_advisory_lock(?)", lock.DefaultLockID).Scan(&locked).Error; err != nil {
			return err
		}
		tables, err := tablesOf(db.WithContext(ctx))
		if err != nil {
			return err
		}
		if !locked || len(tables) > 0 {
			return fault.Permanent("Create a new database, and restore to it before any node starts on it.",
				"the database is in use or not empty, and a restore replaces nothing")
		}
		before, err := objectsOf(db.WithContext(ctx))
		if err != nil {
			return err
		}
		err = r.fill(ctx, db)
		if err != nil {
			err = errors.Join(err, dropAllBut(db, before)) // Each migration has committed by itself.
		}
		return err
	})
}

// fill loads the rows into the schema that they came from, so that later migrations see them as they would have.
func (r restoration) fill(ctx context.Context, db *gorm.DB) error {
	migrator, err := newMigrator(db)
	if err != nil {
		return err
	}
	if sources := migrator.ListSources(); r.Schema > sources[len(sources)-1].Version {
		return fmt.Errorf("the backup's schema is version %d, and this Handoff knows up to %d: upgrade Handoff",
			r.Schema, sources[len(sources)-1].Version)
	}
	if _, err := migrator.UpTo(ctx, r.Schema); err != nil {
		return fmt.Errorf("migrating: %w", err)
	}
	if _, err := r.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if err := loadBackup(db.WithContext(ctx), r.file, r.box); err != nil {
		return err
	}
	if err := migrate(ctx, db); err != nil {
		return err
	}
	restored := &Store{Hub: &live.Hub{}, reader: db, writer: db, box: r.box}
	if !onPostgres(db) {
		restored.batcher = startBatcher(db)
		defer restored.batcher.stop()
	}
	return restored.write(ctx, func(tx *transaction) error {
		tx.audit("backup.restored", Instance, "taken at "+r.TakenAt.Format(time.RFC3339))
		if err := tx.Exec("DELETE FROM workers").Error; err != nil {
			return err
		}
		return tx.markRestored()
	})
}

// markRestored warns the tasks that have pushed nothing: the installation may have gone on after the backup.
func (tx *transaction) markRestored() error {
	var rows []taskRow
	return tx.Select("id", "document").
		Where("phase NOT IN ?", []task.Phase{task.Merged, task.Closed}).
		FindInBatches(&rows, 200, func(*gorm.DB, int) error {
			for _, row := range rows {
				if row.Document.Adopted() || row.Document.PushedSHA != "" {
					continue
				}
				row.Document.Origin = task.RestoredBranch
				if err := tx.Select("document").Updates(&row).Error; err != nil {
					return err
				}
			}
			return nil
		}).
		Error
}
