// Package evidence works out what a change does to a repository's tests, checks and configuration. It also suggests
// checks, and tells whether two requests ask for the same work. It runs nothing, and reads only the files that it is
// given.
package evidence

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxFlagsOfAKind = 10
	// maxReadBytes bounds what an inspection holds in memory.
	maxReadBytes = 256 << 20
	maxNamed     = 5
)

// Change is the whole difference between two trees.
type Change struct {
	Before, After fs.FS
	// Paths lists every file that differs. A renamed file is listed under both names.
	Paths []string
}

// Report is what Inspect found in a change.
type Report struct {
	Flags []task.Flag
	// HasNewTests means that a test or its data was added or changed. TestPaths lists the changed files that hold only
	// tests or test data.
	HasNewTests bool
	TestPaths   []string
	// PutBack lists the paths to restore from the base commit in order to run the base's tests against the new code. It
	// is empty if the change cannot affect how those tests run.
	PutBack []string
}

// inspection holds the state of one call of Inspect.
type inspection struct {
	Change
	flags      []task.Flag
	unreadable []string
	bytesRead  int
}

// Inspect compares the two sides of a change, and flags whatever could make the checks easier to pass.
func Inspect(change Change, checks []task.Check) Report {
	in := &inspection{Change: change}
	report := in.compareTests()
	report.PutBack = in.pathsToPutBack(report.TestPaths)
	in.compareChecks(checks)
	in.compareConfiguration()
	if len(in.unreadable) > 0 {
		in.flag(task.NotInspected, "", "Handoff could not read %s, so it cannot tell whether a test was weakened.",
			list(in.unreadable))
	}
	report.Flags = mostImportant(in.flags)
	return report
}

// read returns a file's text, and whether there is such a file.
func (in *inspection) read(files fs.FS, path string) (string, bool) {
	text := ""
	err := errors.ErrUnsupported
	if in.bytesRead < maxReadBytes {
		text, err = readFile(files, path)
		in.bytesRead += len(text)
	}
	// A git tree cannot be asked for a name with a line break, so such a file seems not to exist.
	failed := err != nil && (!errors.Is(err, fs.ErrNotExist) || strings.ContainsAny(path, "\r\n"))
	if failed && slices.Contains(in.Paths, path) && !slices.Contains(in.unreadable, path) {
		in.unreadable = append(in.unreadable, path)
	}
	return text, err == nil
}

func exists(files fs.FS, path string) bool {
	_, err := fs.Stat(files, path)
	return !errors.Is(err, fs.ErrNotExist)
}

func readFile(files fs.FS, path string) (string, error) {
	file, err := files.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return "", fs.ErrNotExist
	}
	content, err := io.ReadAll(file)
	return string(content), err
}

func (in *inspection) flag(kind, path, format string, args ...any) {
	in.flags = append(in.flags,
		task.Flag{Kind: kind, Path: path, Detail: untrusted.Clip(fmt.Sprintf(format, args...), 1500)})
}

// mostImportant sorts flags with those that weaken a test first. It keeps maxFlagsOfAKind of each kind, and replaces
// the others with a count.
func mostImportant(flags []task.Flag) (kept []task.Flag) {
	for _, kind := range []string{
		task.TestDeleted, task.TestSkipped, task.AssertionRemoved, task.CheckChanged, task.NotInspected,
		task.TestChanged, task.CIChanged, task.AgentConfigChanged, task.DependenciesChanged,
	} {
		ofKind := slices.DeleteFunc(slices.Clone(flags), func(f task.Flag) bool { return f.Kind != kind })
		if excess := len(ofKind) - maxFlagsOfAKind; excess > 0 {
			ofKind = append(ofKind[:maxFlagsOfAKind],
				task.Flag{Kind: kind, Detail: fmt.Sprintf("The same goes for other files: %d more.", excess)})
		}
		kept = append(kept, ofKind...)
	}
	return kept
}

// list joins the first few names for a message.
func list(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), maxNamed)] {
		shown = append(shown, untrusted.Line(name, 200))
	}
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), len(names)-maxNamed)
	}
	return strings.Join(shown, ", ")
}
