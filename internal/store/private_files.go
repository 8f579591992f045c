package store

import (
	"errors"
	"io/fs"
	"os"
)

// makePrivate lets only the owner read a SQLite database, which it creates if need be. SQLite gives new journal files
// the database's mode.
func makePrivate(path string) error {
	// An existing file is not opened, because closing it would drop the locks that SQLite holds in this process.
	created, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = created.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.Chmod(path+suffix, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
