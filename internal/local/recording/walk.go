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

type sighting struct {
	name  string
	stamp stamp
	err   error
}

// walk returns the files at and below the given paths, and watches each folder before it lists it.
// It goes level by level, so that git is asked about many new paths at once.
func (r *Recorder) walk(ctx context.Context, level []string) (files []sighting, _ error) {
	for len(level) > 0 {
		seen := r.look(level)
		var unknown []string
		for _, s := range seen {
			if _, known := r.files[s.name]; s.err == nil && s.name != "." && (!known || s.stamp.isDir()) {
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

func (r *Recorder) look(names []string) []sighting {
	seen := make([]sighting, len(names))
	var group sync.WaitGroup
	for from, share := 0, max(256, len(names)/runtime.NumCPU()+1); from < len(names); from += share {
		group.Go(func() {
			for i := from; i < min(from+share, len(names)); i++ {
				seen[i].name = names[i]
				seen[i].stamp, seen[i].err = stampOf(r.store.work + "/" + names[i])
			}
		})
	}
	group.Wait()
	return seen
}

// enter returns the paths in a folder.
func (r *Recorder) enter(folder string) (paths []string) {
	full := filepath.Join(r.store.work, folder)
	if full == r.store.dataDir {
		r.leftOut[folder] = true
		return nil
	}
	r.watcher.add(full, folder)
	dir, err := os.Open(full)
	var names []string
	if err == nil {
		defer dir.Close()
		names, err = dir.Readdirnames(0)
	}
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

func (r *Recorder) wanted(name string) bool { return !r.leftOut[name] && path.Base(name) != ".git" }

// within reports whether a path is one of the set, or below one.
func within(set map[string]bool, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if set[name] {
			return true
		}
	}
	return set["."]
}
