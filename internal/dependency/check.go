// Package dependency checks the packages that a change adds, for malware and serious advisories.
package dependency

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/dependency/lockfile"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	// lookupTimeout is short, because review waits for the lookup.
	lookupTimeout = 15 * time.Second
	maxLockFiles  = 200
	maxPackages   = 5000
)

var errTimedOut = fmt.Errorf("there was no answer within %v", lookupTimeout)

// Change is the files before and after a change, and the paths that differ.
type Change struct {
	Before, After fs.FS
	Paths         []string
}

// location is a line of a lock file or a manifest.
type location struct {
	path string
	line int
}

// additions are the packages that a change adds, or moves to another version.
type additions struct {
	packages  []lockfile.Package
	locations map[lockfile.Package][]location
	// gaps has a sentence for each part of the change that could not be checked.
	gaps []string
	// unread has the changed lock files whose packages are unknown.
	unread []string
}

// Check reports on a change's new packages. It asks the source only if there are any.
func Check(ctx context.Context, change Change, source Source) task.ToolReport {
	added := change.additions()
	report := task.ToolReport{Tool: task.DependencyCheck}
	gaps := added.gaps
	switch {
	case len(added.packages) > maxPackages:
		gaps = append(gaps, fmt.Sprintf("The change adds more than %d packages.", maxPackages))
	case len(added.packages) == 0:
		report.Covers = added.covers(true)
	default:
		ctx, cancel := context.WithTimeoutCause(ctx, lookupTimeout, errTimedOut)
		defer cancel()
		advisories, err := source(ctx, added.packages)
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			reason := untrusted.Line(err.Error(), 300)
			gaps = append(gaps, untrusted.Sentence("Looking up advisories failed: "+reason))
		}
		report.Findings = added.findings(advisories)
		report.Covers = added.covers(err == nil)
		gaps = append(gaps, added.withoutVersion()...)
	}
	report.NotChecked = strings.Join(gaps, " ")
	return report
}

func (c Change) additions() additions {
	added := additions{locations: map[lockfile.Package][]location{}}
	paths := slices.DeleteFunc(slices.Clone(c.Paths), func(path string) bool { return !lockfile.Is(path) })
	if len(paths) > maxLockFiles {
		added.gaps = []string{fmt.Sprintf("The change touches more than %d lock files and manifests.", maxLockFiles)}
		added.unread = paths
		return added
	}
	added.gaps = c.unlockedManifests()
	locked := lockedPackages{files: c.After, byLock: map[string]map[lockfile.Package]bool{}}
	// A removed file's packages are not new in the file that takes its place, as after a rename.
	moved := map[lockfile.Package]bool{}
	var present []string
	for _, path := range paths {
		if _, err := fs.Stat(c.After, path); errors.Is(err, fs.ErrNotExist) {
			c.addOldPackages(moved, path)
		} else {
			present = append(present, path)
		}
	}
	for _, path := range present {
		entries, err := read(c.After, path)
		if err != nil {
			added.gaps = append(added.gaps, fmt.Sprintf("%s could not be read: %v.", path, err))
			added.unread = append(added.unread, path)
			continue
		}
		old := map[lockfile.Package]bool{}
		isNewFile := !c.addOldPackages(old, path)
		for _, entry := range entries {
			isOld := old[entry.Package] || isNewFile && moved[entry.Package]
			if !isOld && len(added.packages) <= maxPackages && !locked.has(path, entry.Package) {
				added.add(entry.Package, location{path, entry.Line})
			}
		}
	}
	return added
}

// addOldPackages adds the packages that a file had before the change. It reports whether there was such a file.
func (c Change) addOldPackages(to map[lockfile.Package]bool, path string) bool {
	entries, err := read(c.Before, path) // If the old file is unreadable, every package counts as new.
	for _, entry := range entries {
		to[entry.Package] = true
	}
	return !errors.Is(err, fs.ErrNotExist)
}

func read(files fs.FS, path string) ([]lockfile.Entry, error) {
	content, err := fs.ReadFile(files, path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failure.Err
	}
	if err != nil {
		return nil, err
	}
	return lockfile.Read(path, content)
}

func (a *additions) add(p lockfile.Package, at location) {
	if a.locations[p] == nil {
		a.packages = append(a.packages, p)
	}
	a.locations[p] = append(a.locations[p], at)
}

// covers returns a test of whether an earlier finding's package is gone from its file, or was looked up by its version.
func (a additions) covers(lookedUp bool) func(task.Finding) bool {
	return func(earlier task.Finding) bool {
		isInFile := func(at location) bool { return at.path == earlier.Path }
		isUnchecked := func(p lockfile.Package) bool {
			isUnknown := p.Version == "" || !lookedUp
			return p.Name == earlier.Part && isUnknown && slices.ContainsFunc(a.locations[p], isInFile)
		}
		return !slices.Contains(a.unread, earlier.Path) && !slices.ContainsFunc(a.packages, isUnchecked)
	}
}

// withoutVersion returns a sentence about the packages that have no exact version, if there are any.
func (a additions) withoutVersion() []string {
	var names []string
	for _, p := range a.packages {
		if p.Version == "" {
			names = append(names, p.Name)
		}
	}
	if names == nil {
		return nil
	}
	listed := untrusted.Line(strings.Join(names, ", "), 200)
	return []string{"Vulnerabilities cannot be looked up without an exact version: " + listed + "."}
}

// findings returns the most severe first.
func (a additions) findings(advisories []Advisory) (findings []task.Finding) {
	slices.SortFunc(advisories, func(x, y Advisory) int {
		return cmp.Or(cmp.Compare(y.Severity, x.Severity), cmp.Compare(x.Package.String(), y.Package.String()),
			cmp.Compare(x.ID, y.ID))
	})
	repeats := map[string]int{}
	for _, advisory := range advisories {
		if advisory.Severity == 0 || advisory.Package.Version == "" && advisory.Severity != Malware {
			continue
		}
		advisory.ID = untrusted.Line(advisory.ID, 60)
		for _, at := range a.locations[advisory.Package] {
			// The key leaves the version out, so that moving to another affected version fixes nothing.
			key := strings.Join([]string{at.path, advisory.Package.Name, advisory.ID}, " ")
			repeats[key]++
			findings = append(findings, task.Finding{
				Tool: task.DependencyCheck, Key: task.ConcernKey(fmt.Sprint(key, " ", repeats[key])),
				Path: at.path, Line: at.line, Message: advisory.message(), Part: advisory.Package.Name,
			})
		}
	}
	return findings
}

func (a Advisory) message() string {
	if a.Severity == Malware && a.Package.Version == "" {
		return fmt.Sprintf("%s has had versions that are malware (%s). Remove it, or pin a safe version.",
			a.Package, a.ID)
	}
	if a.Severity == Malware {
		return fmt.Sprintf("%s is malware (%s). Remove it.", a.Package, a.ID)
	}
	rating := "high-severity"
	if a.Severity == Critical {
		rating = "critical"
	}
	message := fmt.Sprintf("%s has a %s vulnerability (%s)", a.Package, rating, a.ID)
	if summary := untrusted.Line(a.Summary, 200); summary != "" {
		message += ": " + strings.TrimSuffix(summary, ".")
	}
	if fix := a.fix(); fix != "" {
		return message + ". It is fixed in " + untrusted.Line(fix, 60) + "."
	}
	return message + ". No fixed version is known."
}
