package dependency

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/dependency/lockfile"
	"github.com/handoff/handoff/internal/untrusted"
)

// lockedPackages knows which of a manifest's packages a lock file covers. It reads each lock file once.
type lockedPackages struct {
	files fs.FS
	// byLock has each package of a lock file twice: with its version, and without.
	byLock map[string]map[lockfile.Package]bool
}

// has reports whether one of the manifest's lock files has the package. A lock file that is out of date does not.
func (l lockedPackages) has(manifest string, p lockfile.Package) bool {
	return slices.ContainsFunc(lockfile.LocksOf(manifest), func(lock string) bool { return l.of(lock)[p] })
}

func (l lockedPackages) of(lock string) map[lockfile.Package]bool {
	if l.byLock[lock] != nil {
		return l.byLock[lock]
	}
	packages := map[lockfile.Package]bool{}
	entries, _ := read(l.files, lock) // A lock file that is missing or unreadable covers nothing.
	for _, entry := range entries {
		packages[entry.Package] = true
		packages[lockfile.Package{Ecosystem: entry.Ecosystem, Name: entry.Name}] = true
	}
	l.byLock[lock] = packages
	return packages
}

// unlockedManifests returns a sentence about the changed manifests that cannot be read, and whose lock files have not
// changed with them, if there are any.
func (c Change) unlockedManifests() []string {
	changed := map[string]bool{}
	var unreadable []string
	for _, path := range c.Paths {
		if !lockfile.Is(path) && !lockfile.IsManifest(path) {
			continue
		}
		_, err := fs.Stat(c.After, path)
		changed[path] = err == nil
		if err == nil && !lockfile.Is(path) {
			unreadable = append(unreadable, path)
		}
	}
	unlocked := slices.DeleteFunc(unreadable, func(manifest string) bool {
		return slices.ContainsFunc(lockfile.LocksOf(manifest), func(lock string) bool { return changed[lock] })
	})
	if len(unlocked) == 0 {
		return nil
	}
	listed := untrusted.Line(strings.Join(unlocked, ", "), 200)
	return []string{"Handoff cannot read the dependencies in " + listed + ", and no lock file covers the change."}
}
