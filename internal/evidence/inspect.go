// Package evidence reads what a change does to a repository's tests, checks and configuration, and
// compares one piece of work with another. It runs nothing, and reads only the files that it is given.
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
	// Paths has every file that differs, a renamed one under both names.
	Paths []string
}

// Report is what a change shows.
type Report struct {
	Flags []task.Flag
	// HasNewTests means that a test or its data was added or changed, and TestPaths are the changed files that hold only those.
	HasNewTests bool
	TestPaths   []string
	// PutBack are the paths to restore for a run of the base's tests. It is empty if the change cannot affect how those run.
	PutBack []string
}

type inspection struct {
	Change
	flags      []task.Flag
	unreadable []string
	bytesRead  int
}

// Inspect compares the two sides of a change that the checks are about to judge.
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
	report.Flags = mostTelling(in.flags)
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
	// A tree cannot be asked for a name with a line break.
	hidden := errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(path, "\r\n")
	if (hidden || err != nil && !errors.Is(err, fs.ErrNotExist)) && slices.Contains(in.Paths, path) &&
		!slices.Contains(in.unreadable, path) {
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

// mostTelling puts first what weakens a test, and sums up the excess of each kind.
func mostTelling(flags []task.Flag) (kept []task.Flag) {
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
