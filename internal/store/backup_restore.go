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

// restoration is a backup whose signature has been verified.
type restoration struct {
	BackupHeader
	file io.ReadSeeker
	box  *secret.Box
}

// Restore creates a database from a backup, and migrates it. The location must not have a database yet. If Restore
// fails, it leaves no database behind.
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

// toSQLite builds the database in a temporary folder, so that no server can open it half restored.
func (r restoration) toSQLite(ctx context.Context, path string) error {
	for _, file := range []string{path, path + "-wal", path + "-shm"} {
		if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
			fix := "Stop Handoff and move " + filepath.Base(path) + "* away, or use another HANDOFF_DATA_DIR."
			return errors.Join(err, fault.Permanent(fix, "%s exists, and a restore replaces no database", file))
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
		// Take goose's migration lock, so that a node that starts meanwhile waits. Closing the connection releases it.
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
		if err := r.fill(ctx, db); err != nil {
			// Each migration has already committed, so there is no transaction to roll back.
			return errors.Join(err, dropAllBut(db, before))
		}
		return nil
	})
}

// fill migrates to the backup's schema version, loads the rows, and then runs the remaining migrations. Those
// migrations thus convert the rows just as they would in an upgrade.
func (r restoration) fill(ctx context.Context, db *gorm.DB) error {
	migrator, err := newMigrator(db)
	if err != nil {
		return err
	}
	sources := migrator.ListSources()
	newest := sources[len(sources)-1].Version
	if r.Schema > newest {
		return fmt.Errorf("the backup's schema is version %d, and this Handoff knows up to %d: upgrade Handoff",
			r.Schema, newest)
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
		sealed, err := restored.seal(settingLabel(gapSetting), Gap{From: r.TakenAt, To: tx.now})
		if err != nil {
			return err
		}
		if err := tx.Save(&settingRow{gapSetting, sealed}).Error; err != nil {
			return err
		}
		if err := tx.holdAccess(); err != nil {
			return err
		}
		return tx.markRestored()
	})
}

// markRestored marks the open tasks that had not pushed when the backup was taken. The installation may have run on and
// pushed since, so their branches may already exist.
func (tx *transaction) markRestored() error {
	var rows []taskRow
	open := tx.Select("id", "document").Where("phase NOT IN ?", []task.Phase{task.Merged, task.Closed})
	return open.FindInBatches(&rows, 200, func(*gorm.DB, int) error {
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
	}).Error
}

const gapSetting = "gap of the last restore"

// Gap is the time from a backup to its restore. The database knows nothing of what Handoff did meanwhile.
type Gap struct{ From, To time.Time }

// Has reports whether a time that may be rounded down to a second, as GitHub's are, lies in the gap.
func (g Gap) Has(moment time.Time) bool {
	return !moment.Before(g.From.Truncate(time.Second)) && moment.Before(g.To)
}

// LastGap returns the gap of the newest restore. It is empty if the database was never restored.
func (s *Store) LastGap(ctx context.Context) (gap Gap, err error) {
	err = s.Setting(ctx, gapSetting, &gap)
	return gap, err
}
