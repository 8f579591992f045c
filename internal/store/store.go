// Package store keeps everything that Handoff must not lose, in SQLite or PostgreSQL.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/libtnb/sqlite"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/handoff/handoff/internal/audit"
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
	// Hub hears of each change once it has committed.
	Hub *live.Hub
	// Moved, if set, hears of each task that has entered a phase. A new task comes from none.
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
	// One connection writes, and takes the lock at BEGIN: pooled writers would fail each other.
	const writing = "&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_txlock=immediate"
	s.writer, err = connectSQLite(path, writing, 1)
	if err != nil {
		return err
	}
	if err := migrate(ctx, s.writer); err != nil {
		return err
	}
	s.batcher = startBatcher(s.writer)
	s.reader, err = connectSQLite(path, "&_pragma=query_only(1)", 8)
	return err
}

func connectSQLite(path, options string, connections int) (*gorm.DB, error) {
	return connect(sqlite.Open(
		"file:"+(&url.URL{Path: path}).EscapedPath()+"?_pragma=busy_timeout(10000)&_pragma=foreign_keys(1)"+options,
	),
		connections)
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

// transaction is one atomic write, and the topics to notify once it has committed.
type transaction struct {
	*gorm.DB
	now     time.Time
	topics  []string
	actor   audit.Actor
	audited []audit.Entry
	moves   []phaseChange
}

type phaseChange struct {
	from task.Phase
	task task.Task
}

func (s *Store) write(ctx context.Context, body func(*transaction) error) error {
	var tx transaction
	run := func(db *gorm.DB) error {
		tx = transaction{DB: db, now: time.Now().UTC().Truncate(time.Millisecond), actor: audit.ActorIn(ctx)}
		if err := body(&tx); err != nil {
			return err
		}
		return tx.appendAudited(s.box.Sign)
	}
	var err error
	if s.batcher != nil {
		err = s.batcher.run(ctx, run)
	} else {
		err = s.writer.WithContext(ctx).Transaction(func(db *gorm.DB) error {
			// A node that freezes or vanishes here would keep its row locks, and nobody could take over or stop its task.
			if err := db.Exec("SET LOCAL idle_in_transaction_session_timeout = '10s'").Error; err != nil {
				return err
			}
			return run(db)
		})
	}
	if err != nil {
		return err
	}
	if s.Moved != nil {
		for _, move := range tx.moves {
			s.Moved(move.from, move.task)
		}
	}
	for _, topic := range tx.topics {
		s.Hub.Publish(live.Notice{Topic: topic})
	}
	return nil
}

func found(err error) error {
	if errors.Is(err, gorm.ErrRecordNotFound) {
		return ErrNotFound
	}
	return err
}

// touched returns the statement's error, or otherwise if it changed no row.
func touched(result *gorm.DB, otherwise error) error {
	if result.Error == nil && result.RowsAffected == 0 {
		return otherwise
	}
	return result.Error
}
