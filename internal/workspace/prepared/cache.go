// Package prepared caches the directories that setup steps have filled, so that tasks can start from them. Workers on
// one machine share the cache. They coordinate through file locks, which a crash releases.
package prepared

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/handoff/handoff/internal/workspace/userns"
)

const recordFile, lockFile, filesDir = "record.json", "lock", "files"

// Cache keeps prepared environments on disk, in one subdirectory of Dir for each repository.
type Cache struct {
	Dir string
	// MaxBytes limits the environments' total size. Those in use are kept even above the limit.
	MaxBytes int64
}

// Record describes an environment. It is stored as JSON beside the environment's files.
type Record struct {
	// Commit is the commit that was checked out, and Recipe is a hash of the build's other inputs.
	Commit, Recipe string
	// Failed means that a setup step failed. Only tasks that were waiting for that build use the environment.
	Failed bool
	// Images are the IDs of the images that the environment needs.
	Images []string
	// Details belongs to the caller. The cache does not read it.
	Details json.RawMessage

	BuiltAt time.Time
	Bytes   int64
	// Boot is the machine's boot ID. The files are not synced to disk, because that would slow each build, so an
	// environment from before a reboot may be damaged and is not used.
	Boot string
}

// Environment is a prepared environment that is in use. It cannot be evicted before Release.
type Environment struct {
	Record
	dir  string
	lock *flock.Flock
}

// Files returns the directory with the environment's files. Callers must not change them.
func (e *Environment) Files() string { return filepath.Join(e.dir, filesDir) }

// Release allows the environment to be evicted.
func (e *Environment) Release() { _ = e.lock.Close() }

// Share returns a further hold on the environment, which must be released too, or nil if it cannot be locked.
func (e *Environment) Share() *Environment {
	shared := *e
	shared.lock = flock.New(e.lock.Path())
	if locked, _ := shared.lock.TryRLock(); !locked {
		return nil
	}
	return &shared
}

// Build fills the directory files, which does not exist yet.
type Build func(ctx context.Context, files string) (Record, error)

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
})

func (c *Cache) repoDir(repo string) string {
	name := sha256.Sum256([]byte(repo))
	return filepath.Join(c.Dir, fmt.Sprintf("%x", name[:12]))
}

// Get returns the repository's newest environment that fits, and builds one if none does. If another caller is already
// building, Get calls waiting, and then shares the result. repo is any string that identifies the repository.
func (c *Cache) Get(
	ctx context.Context, repo string, fits func(Record) bool, waiting func(), build Build,
) (*Environment, error) {
	dir := c.repoDir(repo)
	arrived := time.Now()
	usable := func(r Record) bool { return (!r.Failed || r.BuiltAt.After(arrived)) && fits(r) }
	if found := acquire(dir, usable); found != nil {
		return found, nil
	}
	buildLock, isOurs, err := tryBuildLock(dir)
	if err != nil {
		return nil, fmt.Errorf("locking the prepared environments: %w", err)
	}
	defer buildLock.Close()
	if !isOurs {
		waiting()
		if _, err := buildLock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
			return nil, err
		}
	}
	if found := acquire(dir, usable); found != nil {
		return found, nil
	}
	return add(ctx, dir, build)
}

// Find returns the repository's newest environment that fits, or nil.
func (c *Cache) Find(repo string, fits func(Record) bool) *Environment {
	return acquire(c.repoDir(repo), fits)
}

// Ensure builds an environment, unless one fits or another caller is building one.
func (c *Cache) Ensure(ctx context.Context, repo string, fits func(Record) bool, build Build) (built bool, _ error) {
	return ensure(ctx, c.repoDir(repo), fits, build)
}

// Replace builds a newer environment than old, unless another caller is building one or already has.
func (c *Cache) Replace(ctx context.Context, old *Environment, build Build) error {
	isNewer := func(r Record) bool { return !r.Failed && r.BuiltAt.After(old.BuiltAt) }
	_, err := ensure(ctx, filepath.Dir(old.dir), isNewer, build)
	return err
}

func ensure(ctx context.Context, dir string, fits func(Record) bool, build Build) (built bool, _ error) {
	buildLock, isOurs, err := tryBuildLock(dir)
	if err != nil || !isOurs {
		return false, err
	}
	defer buildLock.Close()
	if found := acquire(dir, fits); found != nil {
		found.Release()
		return false, nil
	}
	made, err := add(ctx, dir, build)
	if err != nil {
		return false, err
	}
	made.Release()
	return true, nil
}

// tryBuildLock tries to take the lock that lets one caller at a time build for a repository.
func tryBuildLock(dir string) (lock *flock.Flock, isOurs bool, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, false, err
	}
	lock = flock.New(dir + ".lock")
	isOurs, err = lock.TryLock()
	return lock, isOurs, err
}

// list returns a repository's environments, newest first. One whose record is missing has the zero Record.
func list(dir string) (all []*Environment) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		e := &Environment{dir: filepath.Join(dir, entry.Name())}
		e.lock = flock.New(filepath.Join(e.dir, lockFile))
		encoded, err := os.ReadFile(filepath.Join(e.dir, recordFile))
		if err != nil || json.Unmarshal(encoded, &e.Record) != nil {
			e.Record = Record{}
		}
		all = append(all, e)
	}
	slices.SortFunc(all, func(a, b *Environment) int { return b.BuiltAt.Compare(a.BuiltAt) })
	return all
}

// isComplete reports whether the build finished, and did so since the machine last started.
func (e *Environment) isComplete() bool { return !e.BuiltAt.IsZero() && e.Boot == bootID() }

// acquire locks and returns the newest usable environment, or nil.
func acquire(dir string, usable func(Record) bool) *Environment {
	for _, e := range list(dir) {
		if !e.isComplete() || !usable(e.Record) {
			continue
		}
		// Eviction removes the record first, so if the record can be touched, the files are all there. Its
		// modification time also tells Sweep when the environment was last used.
		locked, _ := e.lock.TryRLock()
		if locked && os.Chtimes(filepath.Join(e.dir, recordFile), time.Time{}, time.Now()) == nil {
			return e
		}
		e.Release()
	}
	return nil
}

func add(ctx context.Context, dir string, build Build) (_ *Environment, err error) {
	e := &Environment{dir: filepath.Join(dir, rand.Text())}
	e.lock = flock.New(filepath.Join(e.dir, lockFile))
	defer func() {
		if err != nil {
			e.Release() // The next sweep removes the partial build.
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
	e.Bytes, err = userns.DiskUsage(ctx, e.Files())
	if err != nil {
		return nil, err
	}
	e.Boot = bootID()
	e.BuiltAt = time.Now()
	encoded, err := json.Marshal(e.Record)
	if err != nil {
		return nil, err
	}
	draft := filepath.Join(e.dir, recordFile+".new")
	if err := os.WriteFile(draft, encoded, 0o600); err != nil {
		return nil, err
	}
	return e, os.Rename(draft, filepath.Join(e.dir, recordFile))
}
