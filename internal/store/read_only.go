package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"gorm.io/driver/postgres"

	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/secret"
)

// OpenToRead opens the database read-only, so it is safe beside a running server of another version. It creates and
// migrates nothing. It returns ErrNotFound if no server has set the database up.
func OpenToRead(ctx context.Context, location string, box *secret.Box) (s *Store, err error) {
	dialector := postgres.Open(location)
	if !IsPostgres(location) {
		if _, err := os.Stat(location); errors.Is(err, fs.ErrNotExist) {
			return nil, ErrNotFound
		}
		dialector = sqliteAt(location, "&_pragma=query_only(1)")
	}
	s = &Store{Hub: &live.Hub{}, box: box}
	s.reader, err = connect(dialector, 2)
	if err != nil {
		return nil, fmt.Errorf("opening the database: %w", err)
	}
	tables, err := s.read(ctx).Migrator().GetTables()
	if err == nil && len(tables) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("reading the database: %w", err), s.Close())
	}
	return s, nil
}
