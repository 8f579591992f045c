package prepared

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Sweep removes what failed, was replaced or was left by a crash, and then the least recently used
// until the rest fits. It passes over whatever is in use.
func (c *Cache) Sweep() (err error) {
	var kept []*Environment
	var total int64
	shelves, _ := os.ReadDir(c.Dir)
	for _, entry := range shelves {
		if !entry.IsDir() {
			continue
		}
		shelf := filepath.Join(c.Dir, entry.Name())
		building, isIdle, _ := tryBuilding(shelf)
		hasBest := false
		for _, e := range list(shelf) {
			if isBest := !hasBest && e.isWhole() && !e.Failed; isBest {
				hasBest = true
				kept = append(kept, e)
				total = total + e.Bytes
			} else if isIdle || hasBest && e.isWhole() { // Otherwise it may be just starting, or a failure that others await.
				_, failure := e.remove()
				err = errors.Join(err, failure)
			}
		}
		if building != nil {
			building.Close()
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
	return true, RemoveTree(e.dir)
}

// RemoveTree also removes read-only directories, such as those of Go's module cache.
func RemoveTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700) // The second removal reports what is left.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
