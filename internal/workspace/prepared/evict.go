package prepared

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/workspace/userns"
)

// Sweep removes environments that failed, were replaced or were left by a crash. Then it removes the least recently
// used until the cache fits in MaxBytes. It skips environments that are in use.
func (c *Cache) Sweep() (err error) {
	var kept []*Environment
	var total int64
	entries, _ := os.ReadDir(c.Dir)
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		newest, failure := removeObsolete(filepath.Join(c.Dir, entry.Name()))
		err = errors.Join(err, failure)
		if newest != nil {
			kept = append(kept, newest)
			total += newest.Bytes
		}
	}
	slices.SortFunc(kept, func(a, b *Environment) int { return a.lastUse().Compare(b.lastUse()) })
	for i := 0; total > c.MaxBytes && i < len(kept); i++ {
		removed, failure := kept[i].remove()
		err = errors.Join(err, failure)
		if removed {
			total -= kept[i].Bytes
		}
	}
	return err
}

// removeObsolete removes a repository's environments except the newest good one, which it returns.
func removeObsolete(dir string) (newest *Environment, err error) {
	buildLock, nobodyBuilds, _ := tryBuildLock(dir)
	if buildLock != nil {
		defer buildLock.Close()
	}
	for _, e := range list(dir) {
		if newest == nil && e.isComplete() && !e.Failed {
			newest = e
			continue
		}
		// During a build, an incomplete environment may be that build, and tasks may be waiting for a failed one.
		isReplaced := newest != nil && e.isComplete()
		if nobodyBuilds || isReplaced {
			_, failure := e.remove()
			err = errors.Join(err, failure)
		}
	}
	return newest, err
}

func (e *Environment) lastUse() time.Time {
	info, err := os.Stat(filepath.Join(e.dir, recordFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (e *Environment) remove() (removed bool, err error) {
	defer e.Release()
	if isFree, _ := e.lock.TryLock(); !isFree {
		return false, nil
	}
	if err := os.Remove(filepath.Join(e.dir, recordFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	return true, userns.RemoveAll(e.dir)
}

// Images returns the IDs of the images that the cached environments need.
func (c *Cache) Images() (ids []string) {
	entries, _ := os.ReadDir(c.Dir)
	for _, entry := range entries {
		for _, e := range list(filepath.Join(c.Dir, entry.Name())) {
			ids = append(ids, e.Images...)
		}
	}
	return ids
}
