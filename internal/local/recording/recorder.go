package recording

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/workspace/rewind"
)

const (
	// maxFirstCopy limits how many bytes a run stores when it first scans the directory.
	maxFirstCopy = 2 << 30
	// clockTick is the coarsest resolution of file times on any file system. Within one tick, a file can
	// change and keep its stamp.
	clockTick = 2 * time.Second
)

// knownFile is a file as it was last read. Stamp is zero if the file had changed too recently for its stamp
// to be trusted.
type knownFile struct {
	Stamp stamp
	Entry rewind.Entry
}

// Recorder detects changes in the directory that a Store records. It is not safe for concurrent use.
type Recorder struct {
	store   *Store
	watcher *watcher
	files   map[string]knownFile
	folders map[string]bool
	// leftOut holds the paths that have been found ignored or unreadable. They stay out for the whole run. Otherwise
	// removing an ignore rule would make an old file look new, and a rewind would delete it.
	leftOut map[string]bool
	tracked map[string]bool
	// lastScan is when the files were last compared.
	lastScan time.Time
}

// Record stores the directory's files as they are, reading only those that changed since an earlier run.
func (s *Store) Record(ctx context.Context) (*Recorder, error) {
	r := &Recorder{
		store:    s,
		watcher:  newWatcher(),
		files:    s.loadCache(),
		folders:  map[string]bool{},
		leftOut:  map[string]bool{},
		lastScan: time.Now(),
	}
	if err := r.begin(ctx); err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}

// Stop stops watching the directory. The store stays open.
func (r *Recorder) Stop() { r.watcher.close() }

// begin does the first scan, and brings the cache up to date.
func (r *Recorder) begin(ctx context.Context) error {
	seen, err := r.walk(ctx, []string{"."})
	if err != nil {
		return err
	}
	stale := r.stale(seen)
	newRules := len(r.files) > 0 &&
		slices.ContainsFunc(stale, func(s fileStat) bool { return path.Base(s.name) == ".gitignore" })
	if newRules { // The walk did not check cached files against the ignore rules, which have now changed.
		ignored, err := r.ignoredAmong(ctx, slices.Collect(maps.Keys(r.files)))
		if err != nil {
			return err
		}
		maps.Copy(r.leftOut, ignored)
		seen = slices.DeleteFunc(seen, func(s fileStat) bool { return ignored[s.name] })
		stale = r.stale(seen)
	}
	var size int64
	for _, s := range stale {
		if s.stamp.Size <= rewind.MaxFileBytes {
			size += s.stamp.Size
		}
	}
	if size > maxFirstCopy {
		return fmt.Errorf("the directory has over %d GiB in files that git does not ignore", maxFirstCopy>>30)
	}
	r.forget(seen, func(string) bool { return true })
	if _, err := r.reread(ctx, stale); err != nil || len(stale) < packFrom && !newRules {
		return err
	}
	return r.store.saveCache(r.files)
}

// Changes returns what changed since the last call, or since Record, and stores the new contents.
func (r *Recorder) Changes(ctx context.Context) ([]rewind.Change, error) {
	since := r.lastScan
	r.lastScan = time.Now()
	touched := r.watcher.drain()
	var roots []string
	for name := range touched {
		parent := path.Dir(name)
		if name == "." || r.folders[parent] && r.wanted(name) && !within(touched, parent) {
			roots = append(roots, name)
		}
	}
	seen, err := r.walk(ctx, roots)
	if err != nil {
		return nil, err
	}
	var changes []rewind.Change
	present := 0
	for _, s := range seen {
		if _, ok := r.files[s.name]; ok && touched[s.name] {
			present++
		}
	}
	// Scan all known files for deletions only if a touched file is missing or a folder was touched.
	mayHaveLost := slices.DeleteFunc(roots,
		func(name string) bool { return !r.folders[name] && !r.files[name].Entry.Exists() })
	if present != len(mayHaveLost) ||
		slices.ContainsFunc(mayHaveLost, func(name string) bool { return r.folders[name] }) {
		changes = r.forget(seen, func(name string) bool { return within(touched, name) && !within(r.leftOut, name) })
		maps.DeleteFunc(r.folders, func(name string, _ bool) bool {
			if !within(touched, name) {
				return false
			}
			s, err := disk(r.store.work).stamp(name)
			return err != nil || !s.isDir()
		})
	}
	written, err := r.reread(ctx, r.stale(seen))
	changes = append(changes, written...)
	markMovedIn(changes, seen, since)
	slices.SortFunc(changes, func(a, b rewind.Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes, err
}

// markMovedIn flags the changes whose contents are new to the recording but were written before the previous scan. Such
// a file was moved in from somewhere that is not recorded, and may be the only copy.
func markMovedIn(changes []rewind.Change, seen []fileStat, since time.Time) {
	const clockLag = time.Second // File times come from a coarser clock than time.Now.
	recorded := map[string]bool{}
	older := map[string]bool{}
	for _, change := range changes {
		recorded[change.Before.ID] = true
	}
	for _, s := range seen {
		if len(changes) > 0 && s.stamp.Modified < since.Add(-clockLag).UnixNano() {
			older[s.name] = true
		}
	}
	for i, change := range changes {
		changes[i].MovedIn = change.After.Exists() && older[change.Path] && !recorded[change.After.ID]
	}
}

// stale returns the files whose stamps differ from the known ones, and which must therefore be read.
func (r *Recorder) stale(seen []fileStat) (stale []fileStat) {
	for _, s := range seen {
		if r.files[s.name].Stamp != s.stamp {
			stale = append(stale, s)
		}
	}
	return stale
}

// forget drops the known files that a walk covered but did not find, and returns them as deletions.
func (r *Recorder) forget(seen []fileStat, covered func(string) bool) (deleted []rewind.Change) {
	present := make(map[string]bool, len(seen))
	for _, s := range seen {
		present[s.name] = true
	}
	for name, file := range r.files {
		if !present[name] && covered(name) {
			deleted = append(deleted, rewind.Change{Path: name, Before: file.Entry})
			delete(r.files, name)
		}
	}
	return deleted
}

// reread reads the files, stores any new contents, and returns the changes.
func (r *Recorder) reread(ctx context.Context, stale []fileStat) (changes []rewind.Change, _ error) {
	trustedBefore := time.Now().Add(-clockTick).UnixNano()
	err := r.store.storeBlobs(ctx, len(stale), func(yield func(string, []byte) bool) {
		for _, s := range stale {
			entry, content, err := load(r.store.work+"/"+s.name, s.stamp)
			if err != nil {
				r.leftOut[s.name] = !os.IsNotExist(err)
				continue
			}
			before := r.files[s.name].Entry
			if s.stamp.Changed > trustedBefore {
				s.stamp = stamp{}
			}
			r.files[s.name] = knownFile{s.stamp, entry}
			if !before.Same(entry) {
				changes = append(changes, rewind.Change{Path: s.name, Before: before, After: entry})
			}
			if entry.ID != before.ID && entry.Size <= rewind.MaxFileBytes && !yield(entry.ID, content) {
				return
			}
		}
	})
	return changes, err
}
