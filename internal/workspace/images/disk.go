package images

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/handoff/handoff/internal/workspace/sandbox"
	"github.com/handoff/handoff/internal/workspace/userns"
)

// A store's directories. An image is renamed from partial to complete once it is whole and on disk, and back before it
// is removed. So whatever a crash interrupts, complete has only whole images.
const completeDir, partialDir, namesDir, locksDir = "complete", "partial", "names", "locks"

// An image's directory has these.
const recordFile, rootDir = "record.json", "root"

// record is stored beside an image's files. Its modification time is the image's last use.
type record struct {
	Digest string
	Config Config
	Bytes  int64
}

// Held is an image that cannot be evicted before Release.
type Held struct {
	sandbox.Image
	// ID names the image in its store, and changes whenever its files do. Digest is that of its manifest.
	ID, Digest string
	Config     Config

	lock    *flock.Flock
	holders atomic.Int32
}

// Share returns the image for one more holder, who must also call Release. Sharing nil returns nil.
func (h *Held) Share() *Held {
	if h != nil {
		h.holders.Add(1)
	}
	return h
}

// Release ends one holder's use of the image. Releasing nil does nothing.
func (h *Held) Release() {
	if h != nil && h.holders.Add(-1) == 0 {
		_ = h.lock.Close()
	}
}

// useLock is shared by an image's holders, and taken alone to evict it.
func (s *Store) useLock(id string) *flock.Flock {
	return flock.New(filepath.Join(s.Dir, locksDir, id+".use"))
}

// writeLock belongs to whoever is writing the image's directory in partial.
func (s *Store) writeLock(id string) *flock.Flock {
	return flock.New(filepath.Join(s.Dir, locksDir, id+".write"))
}

func (s *Store) complete(id string) string { return filepath.Join(s.Dir, completeDir, id) }

// newPartial is a new name each time, because the unpacker of a worker that was killed may still be writing.
func (s *Store) newPartial(id string) string {
	return filepath.Join(s.Dir, partialDir, id+"."+rand.Text())
}

func (s *Store) read(id string) (r record, err error) {
	encoded, err := os.ReadFile(filepath.Join(s.complete(id), recordFile))
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(encoded, &r)
	return r, err
}

// hold returns nil if the store does not have the image.
func (s *Store) hold(id string) *Held {
	lock := s.useLock(id)
	if id == "" || lock.RLock() != nil {
		return nil
	}
	r, err := s.read(id)
	if err != nil {
		_ = lock.Close()
		return nil
	}
	_ = os.Chtimes(filepath.Join(s.complete(id), recordFile), time.Time{}, time.Now()) // It only orders evictions.
	image := sandbox.Image{Root: filepath.Join(s.complete(id), rootDir), Env: r.Config.Env}
	return (&Held{Image: image, ID: id, Digest: r.Digest, Config: r.Config, lock: lock}).Share()
}

// holdOrAdd calls fill unless the store has the image, or gets it from another caller meanwhile.
func (s *Store) holdOrAdd(
	ctx context.Context, id string, r Request, fill func(*unpacker) (record, error),
) (*Held, error) {
	if held := s.hold(id); held != nil {
		return held, nil
	}
	// Images have set-uid files and world-writable directories, so the host's other users are kept out.
	for _, dir := range []string{completeDir, partialDir, namesDir, locksDir} {
		if err := os.MkdirAll(filepath.Join(s.Dir, dir), 0o700); err != nil {
			return nil, err
		}
	}
	writing := s.writeLock(id)
	defer writing.Close()
	if isOurs, _ := writing.TryLock(); !isOurs {
		r.report(Progress{Waiting: true})
		if _, err := writing.TryLockContext(ctx, 20*time.Millisecond); err != nil {
			return nil, err
		}
	}
	if held := s.hold(id); held != nil {
		return held, nil
	}
	using := s.useLock(id) // A sweep must not take the image before it is held.
	defer using.Close()
	if err := using.RLock(); err != nil {
		return nil, err
	}
	if err := s.add(ctx, id, r.ReadOnly, fill); err != nil {
		return nil, err
	}
	if held := s.hold(id); held != nil {
		return held, nil
	}
	return nil, errors.New("its files vanished from the worker")
}

func (s *Store) add(ctx context.Context, id string, readOnly bool, fill func(*unpacker) (record, error)) error {
	dir := s.newPartial(id)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	defer userns.RemoveAll(dir) //nolint:errcheck // The next sweep tries again.
	into := &unpacker{
		root: filepath.Join(dir, rootDir), readOnly: readOnly, budget: budget{dir: dir, most: s.MaxImageBytes},
	}
	r, err := fill(into)
	if err != nil {
		return err
	}
	r.Bytes = into.budget.bytes
	encoded, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, recordFile), encoded, 0o600); err != nil {
		return err
	}
	if err := exec.CommandContext(ctx, "sync", "-f", dir).Run(); err != nil {
		return err
	}
	if err := userns.RemoveAll(s.complete(id)); err != nil { // Anything there has a damaged record.
		return err
	}
	return os.Rename(dir, s.complete(id))
}

// Sweep removes the least recently used images until the store fits in MaxBytes, and what crashes have left. It keeps
// the images that are held, and those whose IDs are in needed.
func (s *Store) Sweep(needed []string) (err error) {
	type stored struct {
		id      string
		bytes   int64
		lastUse time.Time
	}
	var all []stored
	var total int64
	entries, _ := os.ReadDir(filepath.Join(s.Dir, completeDir))
	for _, entry := range entries {
		r, _ := s.read(entry.Name())
		image := stored{id: entry.Name(), bytes: r.Bytes}
		if info, err := os.Stat(filepath.Join(s.complete(image.id), recordFile)); err == nil {
			image.lastUse = info.ModTime()
		}
		all = append(all, image)
		total += image.bytes
	}
	slices.SortFunc(all, func(a, b stored) int { return a.lastUse.Compare(b.lastUse) })
	for _, image := range all {
		if total > s.MaxBytes && !slices.Contains(needed, image.id) && s.evict(image.id) {
			total -= image.bytes
		}
	}
	entries, _ = os.ReadDir(filepath.Join(s.Dir, partialDir))
	for _, entry := range entries {
		err = errors.Join(err, s.removePartial(entry.Name()))
	}
	return err
}

func (s *Store) evict(id string) bool {
	lock := s.useLock(id)
	defer lock.Close()
	isFree, _ := lock.TryLock()
	return isFree && os.Rename(s.complete(id), s.newPartial(id)) == nil
}

func (s *Store) removePartial(name string) error {
	id, _, _ := strings.Cut(name, ".")
	lock := s.writeLock(id)
	defer lock.Close()
	if isFree, _ := lock.TryLock(); !isFree {
		return nil
	}
	return userns.RemoveAll(filepath.Join(s.Dir, partialDir, name))
}
