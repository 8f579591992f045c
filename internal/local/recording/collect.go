package recording

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/handoff/handoff/internal/workspace/rewind"
)

// Collect deletes the recordings of sessions that were last used before the given time, and the file contents that only
// they needed. It covers every directory's store, but skips a store that is open.
func Collect(ctx context.Context, dataDir string, before time.Time) (err error) {
	// A missing directory means that there is nothing to collect.
	entries, _ := os.ReadDir(filepath.Join(dataDir, "rewind"))
	for _, entry := range entries {
		s := &Store{dir: filepath.Join(dataDir, "rewind", entry.Name())}
		if entry.IsDir() && s.acquire(syscall.LOCK_EX|syscall.LOCK_NB) == nil {
			err = errors.Join(err, s.collect(ctx, before))
			s.Close()
		}
	}
	return err
}

func (s *Store) collect(ctx context.Context, before time.Time) error {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	var live, expired []string
	inUse := false
	for _, entry := range entries {
		info, err := entry.Info()
		recent := err != nil || info.ModTime().After(before)
		inUse = inUse || recent && !entry.IsDir()
		session, ok := strings.CutSuffix(entry.Name(), stepLogSuffix)
		if ok && recent {
			live = append(live, session)
		} else if ok {
			expired = append(expired, entry.Name())
		}
	}
	if !inUse {
		// Remove the cache first, so that it can never name contents that are gone.
		if err := os.RemoveAll(s.path(cacheFile)); err != nil {
			return err
		}
		return os.RemoveAll(s.dir)
	}
	if len(expired) == 0 {
		return nil
	}
	for _, name := range expired {
		if err := os.Remove(s.path(name)); err != nil {
			return err
		}
	}
	return s.repack(ctx, live)
}

// repack writes one pack with the contents that the cache and the given sessions refer to, and deletes all
// other contents.
func (s *Store) repack(ctx context.Context, sessions []string) error {
	needed := map[string]bool{}
	need := func(entry rewind.Entry) {
		if entry.Exists() && entry.Size <= rewind.MaxFileBytes {
			needed[entry.ID+"\n"] = true
		}
	}
	for _, file := range s.loadCache() {
		need(file.Entry)
	}
	for _, session := range sessions {
		steps, err := s.Steps(session)
		if err != nil {
			return err
		}
		for _, step := range steps {
			for _, change := range step.Changes {
				need(change.Before)
				need(change.After)
			}
		}
	}
	list := strings.NewReader(strings.Join(slices.Collect(maps.Keys(needed)), ""))
	pack, err := output(s.git(ctx, list, "pack-objects", "--quiet", "--window=0", s.path("objects", "pack", "pack")))
	if err != nil {
		return err
	}
	for _, dir := range []string{s.path("objects"), s.path("objects", "pack")} {
		entries, _ := os.ReadDir(dir) // Anything missed now is deleted by the next repack.
		for _, entry := range entries {
			if name := entry.Name(); name != "pack" && !strings.Contains(name, strings.TrimSpace(pack)) {
				err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
			}
		}
	}
	return err
}
