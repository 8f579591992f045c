package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"

	"github.com/libtnb/sqlite"
	"gorm.io/driver/postgres"

	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/secret"
)

// OpenToRead is Open for looking on beside a server that may be of another version: it creates
// and migrates nothing, and has no writer. A database that no server has set up gives ErrNotFound.
func OpenToRead(ctx context.Context, location string, box *secret.Box) (s *Store, err error) {
	dialector := postgres.Open(location)
	if !IsPostgres(location) {
		if _, err := os.Stat(location); errors.Is(err, fs.ErrNotExist) {
			return nil, ErrNotFound
		}
		dialector = sqlite.Open(
			"file:" + (&url.URL{Path: location}).EscapedPath() + "?_pragma=busy_timeout(10000)&_pragma=query_only(1)",
		)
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
