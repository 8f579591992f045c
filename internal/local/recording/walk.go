package recording

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
)

// maxFiles stops a run in a home directory from reading all of it.
const maxFiles = 250_000

// fileStat is a path that a walk found, with its stamp or the error from reading the stamp.
type fileStat struct {
	name  string
	stamp stamp
	err   error
}

// walk returns the files at and below the given paths. It starts watching each folder before listing it, so no change
// is missed. It goes breadth first, so that git can be asked about many new paths at once.
func (r *Recorder) walk(ctx context.Context, level []string) (files []fileStat, _ error) {
	for len(level) > 0 {
		seen := r.statAll(level)
		var unknown []string
		for _, s := range seen {
			_, isKnown := r.files[s.name]
			if s.err == nil && s.name != "." && (!isKnown || s.stamp.isDir()) {
				unknown = append(unknown, s.name)
			}
		}
		ignored, err := r.ignoredAmong(ctx, unknown)
		if err != nil {
			return nil, err
		}
		level = nil
		files = slices.Grow(files, len(seen))
		for _, s := range seen {
			switch {
			case ignored[s.name] && !r.folders[s.name], os.IsPermission(s.err):
				r.leftOut[s.name] = true
			case s.err != nil:
			case s.stamp.isFile():
				files = append(files, s)
			case s.stamp.isDir():
				level = append(level, r.enter(s.name)...)
			}
		}
		if len(files)+len(level) > maxFiles {
			return nil, fmt.Errorf("the directory has over %d files that git does not ignore", maxFiles)
		}
	}
	return files, nil
}

// statAll reads the stamps of the paths, in parallel.
func (r *Recorder) statAll(names []string) []fileStat {
	seen := make([]fileStat, len(names))
	var group sync.WaitGroup
	batchSize := max(256, len(names)/runtime.NumCPU()+1)
	for from := 0; from < len(names); from += batchSize {
		group.Go(func() {
			for i := from; i < min(from+batchSize, len(names)); i++ {
				seen[i].name = names[i]
				seen[i].stamp, seen[i].err = stampOf(r.store.work + "/" + names[i])
			}
		})
	}
	group.Wait()
	return seen
}

// enter starts watching a folder, and returns the paths in it that should be recorded.
func (r *Recorder) enter(folder string) (paths []string) {
	full := filepath.Join(r.store.work, folder)
	if full == r.store.dataDir {
		r.leftOut[folder] = true
		return nil
	}
	r.watcher.add(full, folder)
	names, err := readNames(full)
	if err != nil && !os.IsNotExist(err) {
		r.leftOut[folder] = true
	}
	r.folders[folder] = true
	for _, name := range names {
		if folder != "." {
			name = folder + "/" + name
		}
		if r.wanted(name) {
			paths = append(paths, name)
		}
	}
	return paths
}

// readNames lists a folder. Unlike os.ReadDir, it spends no time on sorting.
func readNames(folder string) ([]string, error) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

func (r *Recorder) wanted(name string) bool { return !r.leftOut[name] && path.Base(name) != ".git" }

// within reports whether a path is in the set, or is below a path in the set.
func within(set map[string]bool, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if set[name] {
			return true
		}
	}
	return set["."]
}
