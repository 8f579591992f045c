// Package prepared keeps directories that setup has filled, for tasks to start from. Workers on one
// machine share them, and agree through file locks, which a crash releases.
package prepared

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const recordFile, lockFile, filesDir = "record.json", "lock", "files"

// Cache is the prepared environments in one directory.
type Cache struct {
	Dir string
	// MaxBytes is what they may take together. Those in use stay regardless.
	MaxBytes int64
}

// Record describes an environment. It is only ever read by the program that wrote it.
type Record struct {
	// Commit is what it was prepared at, and Recipe stands for whatever else went into it.
	Commit, Recipe string
	// Failed ones serve only the tasks that were waiting for them.
	Failed bool
	// Details is for whoever built it.
	Details json.RawMessage

	BuiltAt time.Time
	Bytes   int64
	// Boot is the machine's. A power cut may have emptied files, and waiting for the disk would slow each build.
	Boot string
}

// Environment is one that is in use, until Release.
type Environment struct {
	Record
	dir  string
	lock *flock.Flock
}

// Files is its directory, which nobody may change.
func (e *Environment) Files() string { return filepath.Join(e.dir, filesDir) }

// Release lets it be evicted.
func (e *Environment) Release() { _ = e.lock.Close() }

// Build fills the directory files, which does not exist yet.
type Build func(ctx context.Context, files string) (Record, error)

var boot = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
})

func (c *Cache) shelf(subject string) string {
	name := sha256.Sum256([]byte(subject))
	return filepath.Join(c.Dir, fmt.Sprintf("%x", name[:12]))
}

// Get returns subject's newest environment that fits, and builds one if none does. Callers that
// arrive during a build are told so through waiting, and share it.
func (c *Cache) Get(
	ctx context.Context, subject string, fits func(Record) bool, waiting func(), build Build,
) (*Environment, error) {
	shelf := c.shelf(subject)
	arrived := time.Now()
	usable := func(r Record) bool { return (!r.Failed || r.BuiltAt.After(arrived)) && fits(r) }
	if found := take(shelf, usable); found != nil {
		return found, nil
	}
	building, isOurs, err := tryBuilding(shelf)
	if err == nil && !isOurs {
		waiting()
		_, err = building.TryLockContext(ctx, 20*time.Millisecond)
	}
	if err != nil {
		return nil, err
	}
	defer building.Close()
	if found := take(shelf, usable); found != nil {
		return found, nil
	}
	return add(ctx, shelf, build)
}

// Replace builds a successor to old, unless somebody else is doing so or has done so.
func (c *Cache) Replace(ctx context.Context, old *Environment, build Build) error {
	shelf := filepath.Dir(old.dir)
	building, isOurs, err := tryBuilding(shelf)
	if err != nil || !isOurs {
		return err
	}
	defer building.Close()
	made := take(shelf, func(r Record) bool { return !r.Failed && r.BuiltAt.After(old.BuiltAt) })
	if made == nil {
		made, err = add(ctx, shelf, build)
		if err != nil {
			return err
		}
	}
	made.Release()
	return nil
}

func tryBuilding(shelf string) (lock *flock.Flock, isOurs bool, err error) {
	if err := os.MkdirAll(shelf, 0o700); err != nil {
		return nil, false, err
	}
	lock = flock.New(shelf + ".lock")
	isOurs, err = lock.TryLock()
	return lock, isOurs, err
}

// list returns a shelf's environments, newest first. One without a record has the zero Record.
func list(shelf string) (all []*Environment) {
	entries, _ := os.ReadDir(shelf)
	for _, entry := range entries {
		e := &Environment{dir: filepath.Join(shelf, entry.Name())}
		e.lock = flock.New(filepath.Join(e.dir, lockFile))
		if encoded, err := os.ReadFile(filepath.Join(e.dir, recordFile)); err == nil &&
			json.Unmarshal(encoded, &e.Record) != nil {
			e.Record = Record{}
		}
		all = append(all, e)
	}
	slices.SortFunc(all, func(a, b *Environment) int { return b.BuiltAt.Compare(a.BuiltAt) })
	return all
}

func (e *Environment) isWhole() bool { return !e.BuiltAt.IsZero() && e.Boot == boot() }

func take(shelf string, usable func(Record) bool) *Environment {
	for _, e := range list(shelf) {
		if !e.isWhole() || !usable(e.Record) {
			continue
		}
		// Eviction removes the record first, so touching it shows that the rest is there. It also marks the use.
		if held, _ := e.lock.TryRLock(); held &&
			os.Chtimes(filepath.Join(e.dir, recordFile), time.Time{}, time.Now()) == nil {
			return e
		}
		e.Release()
	}
	return nil
}

func add(ctx context.Context, shelf string, build Build) (_ *Environment, err error) {
	e := &Environment{dir: filepath.Join(shelf, rand.Text())}
	e.lock = flock.New(filepath.Join(e.dir, lockFile))
	defer func() {
		if err != nil {
			e.Release() // The next sweep takes what is left.
		}
	}()
	if err := os.Mkdir(e.dir, 0o700); err != nil {
		return nil, err
	}
	if err := e.lock.RLock(); err != nil {
		return nil, err
	}
	e.Record, err = build(ctx, e.Files())
	if err != nil {
		return nil, err
	}
	e.Bytes, e.Boot = sizeOf(e.Files()), boot()
	e.BuiltAt = time.Now()
	encoded, err := json.Marshal(e.Record)
	draft := filepath.Join(e.dir, recordFile+".new")
	return e, errors.Join(err, os.WriteFile(draft, encoded, 0o600), os.Rename(draft, filepath.Join(e.dir, recordFile)))
}

func sizeOf(dir string) (bytes int64) {
	const block = 4 << 10
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				bytes += (info.Size() + block - 1) / block * block
			}
		}
		return nil
	})
	return bytes
}
