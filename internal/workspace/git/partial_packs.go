package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// RemovePartialPacks frees the space that failed or killed fetches left in a data directory's mirrors. It skips a
// mirror that another process is fetching into.
func RemovePartialPacks(dataDir string) error {
	// The mirrors of submodules and actions are two folders further down than those of repositories.
	var errs []error
	for _, pattern := range []string{"mirrors/*.git", "submodules/*/mirrors/*.git", "actions/*/mirrors/*.git"} {
		dirs, _ := fs.Glob(os.DirFS(dataDir), pattern)
		for _, dir := range dirs {
			m := &Mirror{dir: filepath.Join(dataDir, dir)}
			lock := flock.New(m.lockFile())
			locked, err := lock.TryLock()
			if locked {
				err = m.Upkeep().removePartialPacks()
			}
			errs = append(errs, err, lock.Close())
		}
	}
	return errors.Join(errs...)
}

// removePartialPacks deletes the packs that git began and did not finish, which can fill the disk. The caller holds the
// mirror's lock, so no fetch is writing one.
func (u Upkeep) removePartialPacks() error {
	dir := filepath.Join(u.mirror.ObjectsDir(), "pack")
	entries, _ := os.ReadDir(dir)
	var errs []error
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "tmp_") || strings.HasPrefix(entry.Name(), ".tmp-") {
			errs = append(errs, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(errs...)
}

// cleanUpAfter returns the error of a command that writes packs, once it has removed what a failure left behind.
func (u Upkeep) cleanUpAfter(err error) error {
	if err == nil {
		return nil
	}
	if removal := u.removePartialPacks(); removal != nil {
		return errors.Join(err, removal)
	}
	return err
}
