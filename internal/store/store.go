// Package store keeps everything that Handoff must not lose, in SQLite or PostgreSQL.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/libtnb/sqlite"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/task"
)

var (
	// ErrNotFound means that no such row exists.
	ErrNotFound = errors.New("not found")
	// ErrDuplicate means that the thing was stored before.
	ErrDuplicate = errors.New("already stored")
)

// Store is the database.
type Store struct {
	// Hub is notified of each change once it has committed.
	Hub *live.Hub
	// Moved, if set, is called after a task has entered a phase. For a new task, from is empty.
	Moved func(from task.Phase, t task.Task)

	reader, writer *gorm.DB
	// batcher is nil on PostgreSQL, which groups commits by itself.
	batcher *batcher
	box     *secret.Box
}

// Open connects to a postgres:// URL or to the SQLite file at a path, and migrates it.
func Open(ctx context.Context, location string, box *secret.Box) (*Store, error) {
	s := &Store{Hub: &live.Hub{}, box: box}
	open := s.openSQLite
	if IsPostgres(location) {
		open = s.openPostgres
	}
	if err := open(ctx, location); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the database: %w", err), s.Close())
	}
	return s, nil
}

// IsPostgres reports whether a location is a PostgreSQL URL.
func IsPostgres(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

func (s *Store) openSQLite(ctx context.Context, path string) (err error) {
	if err := makePrivate(path); err != nil {
		return err
	}
	// There is one writing connection, and it takes the lock at BEGIN. Several would fail with SQLITE_BUSY.
	const writing = "&_pragma=auto_vacuum(INCREMENTAL)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
		"&_pragma=journal_size_limit(16777216)&_txlock=immediate"
	s.writer, err = connectSQLite(path, writing, 1)
	if err != nil {
		return err
	}
	if err := migrate(ctx, s.writer); err != nil {
		return err
	}
	allowShrinking(s.writer)
	s.batcher = startBatcher(s.writer)
	s.reader, err = connectSQLite(path, "&_pragma=query_only(1)", 8)
	return err
}

func connectSQLite(path, options string, connections int) (*gorm.DB, error) {
	return connect(sqliteAt(path, "&_pragma=foreign_keys(1)"+options), connections)
}

func sqliteAt(path, options string) gorm.Dialector {
	escaped := (&url.URL{Path: path}).EscapedPath()
	return sqlite.Open("file:" + escaped + "?_pragma=busy_timeout(10000)" + options)
}

func (s *Store) openPostgres(ctx context.Context, location string) (err error) {
	s.writer, err = connect(postgres.Open(location), 16)
	if err != nil {
		return err
	}
	s.reader = s.writer
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
	if err != nil {
		return err
	}
	return migrate(ctx, s.writer, goose.WithSessionLocker(locker))
}

func connect(dialector gorm.Dialector, connections int) (*gorm.DB, error) {
	db, err := gorm.Open(dialector, &gorm.Config{Logger: logger.Discard, SkipDefaultTransaction: true})
	if err != nil {
		return nil, err
	}
	pool(db).SetMaxOpenConns(connections)
	pool(db).SetMaxIdleConns(connections)
	return db, nil
}

func pool(db *gorm.DB) *sql.DB { return db.ConnPool.(*sql.DB) }

// Close waits for the writes under way and disconnects.
func (s *Store) Close() error {
	if s.batcher != nil {
		s.batcher.stop()
	}
	var err error
	for _, db := range []*gorm.DB{s.reader, s.writer} {
		if db != nil {
			err = errors.Join(err, pool(db).Close())
		}
	}
	return err
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.read(ctx).Exec("SELECT 1").Error }

func (s *Store) read(ctx context.Context) *gorm.DB { return s.reader.WithContext(ctx) }

func onPostgres(db *gorm.DB) bool { return db.Name() == "postgres" }
