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
	// Earlier lists the commits between the two trees, newest first.
	Earlier []EarlierCommit
	// WritesSetup means that a person asked for the change in order to get setup steps.
	WritesSetup bool
}

// PutBack is a run of the checks on the new code, with some files as an earlier commit has them.
type PutBack struct {
	Commit string
	Paths  []string
	// Spliced has the content for those of the paths that are put back only in part.
	Spliced map[string]string
}

// Report is what Inspect found in a change.
type Report struct {
	Flags []task.Flag
	// HasNewTests means that a test or its data was added or changed. TestPaths lists the changed files that hold only
	// tests or test data.
	HasNewTests bool
	TestPaths   []string
	// Extended lists the check scripts that changed only to run more. Without them, the new tests may not run.
	Extended []string
	// PutBack lists the paths to restore from the base commit to run the base's tests and check scripts against
	// the new code. It is empty if such a run could tell nothing, because the change cannot affect how those tests run.
	PutBack []string
	// Spliced has the content for those of the paths that are put back only in part. Controls lists those that are not
	// tests, but can decide how the tests run.
	Spliced  map[string]string
	Controls []string
	// MayRunFewerTests means that the base's tests must give as many results on the new code as on the base.
	MayRunFewerTests bool
	// EarlierTests lists the same for the tests that the branch's earlier commits added.
	EarlierTests []PutBack
}

// NamesOfControls lists the first few controls for a message.
func (r Report) NamesOfControls() string { return list(r.Controls) }

// inspection holds the state of the comparison of two trees.
type inspection struct {
	Change
	*reading
	flags []task.Flag
	// extended lists the check scripts that changed only to run more.
	extended []string
	traced   *trace
	// hadTests and manifestChanged remember answers that many files ask for.
	hadTests        map[string]bool
	manifestChanged *bool
	// If the first tree is an earlier commit and not the base, since is that commit, and concerns picks its own tests.
	since    string
	concerns func(*test) bool
}

// reading is what all the comparisons of one call of Inspect have read.
type reading struct {
	unreadable []string
	bytesRead  int
	parsed     parsedTests
}

// side is one of a change's trees, with the files that have been read from it.
type side struct {
	fs.FS
	texts map[string]string
}

// Inspect compares the two sides of a change, and flags whatever could make the checks easier to pass. checks are those
// that Handoff runs itself.
func Inspect(change Change, checks []task.Check) Report {
	in := (&inspection{reading: &reading{parsed: parsedTests{}}, traced: newTrace()}).part(change)
	canRerun := slices.ContainsFunc(checks, MayRunTests)
	var workflows []string
	if !canRerun {
		var onGitHub []task.Check
		onGitHub, workflows = workflowChecks(change.Before)
		checks = slices.Concat(checks, onGitHub)
	}
	report := in.compareTests()
	in.compareChecks(checks)
	report.Extended = slices.Clone(in.extended)
	in.compareConfiguration()
	in.findTampering()
	in.traceSetup()
	report.MayRunFewerTests = canRerun && in.mayRunFewerTests()
	in.planPutBack(&report)
	report.EarlierTests = in.compareEarlier(checks)
	if canRerun {
		in.flagOutOfReach(report)
	} else {
		in.flagNotRerun(report, workflows)
	}
	if canRerun && len(report.EarlierTests) > maxEarlierRuns {
		in.flag(task.NotRerun, "", "This branch has %d earlier versions of its tests, and Handoff reruns at most %d.",
			len(report.EarlierTests), maxEarlierRuns)
		report.EarlierTests = nil
	}
	if len(in.unreadable) > 0 {
		in.flag(task.NotInspected, "", "Handoff could not read %s, so it cannot tell whether a test was weakened.",
			list(in.unreadable))
	}
	report.Flags = mostImportant(in.flags)
	return report
}

// part returns a comparison of other trees, which shares the limit on reading.
func (in *inspection) part(change Change) *inspection {
	for _, files := range []*fs.FS{&change.Before, &change.After} {
		if _, isWrapped := (*files).(side); !isWrapped {
			*files = side{*files, map[string]string{}}
		}
	}
	return &inspection{
		Change:   change,
		reading:  in.reading,
		traced:   in.traced,
		hadTests: map[string]bool{},
		concerns: func(*test) bool { return true },
	}
}

// read returns a file's text, and whether there is such a file.
func (in *inspection) read(files fs.FS, path string) (string, bool) {
	tree, remembers := files.(side)
	text, known := tree.texts[path]
	if known {
		return text, true
	}
	err := errors.ErrUnsupported
	if in.bytesRead < maxReadBytes {
		text, err = readFile(files, path)
		in.bytesRead += len(text)
	}
	if err == nil && remembers {
		tree.texts[path] = text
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

// maxQuoteBytes keeps a minified line out of a flag.
const maxQuoteBytes = 200

func (in *inspection) flag(kind, path, format string, args ...any) {
	in.add(task.Flag{Kind: kind, Path: path}, format, args...)
}

// add records a flag, with the formatted text as its detail.
func (in *inspection) add(flag task.Flag, format string, args ...any) {
	detail := fmt.Sprintf(format, args...)
	if in.since != "" {
		detail = "Since " + task.Short(in.since) + ", an earlier commit of this branch: " + detail
	}
	flag.Detail = untrusted.Clip(detail, 1500)
	if len(flag.Quote) > maxQuoteBytes {
		flag.Quote = ""
	}
	in.flags = append(in.flags, flag)
}

// mostImportant sorts flags with those that weaken a test first. It keeps maxFlagsOfAKind of each kind, and replaces
// the others with a count.
func mostImportant(flags []task.Flag) (kept []task.Flag) {
	for _, kind := range []string{
		task.TestDeleted, task.TestSkipped, task.AssertionRemoved, task.TestsBypassed, task.CheckChanged,
		task.NotInspected, task.NotRerun, task.TestChanged, task.CheckExtended,
		task.CIChanged, task.AgentConfigChanged, task.DependenciesChanged,
	} {
		ofKind := slices.DeleteFunc(slices.Clone(flags), func(f task.Flag) bool { return f.Kind != kind })
		if excess := len(ofKind) - maxFlagsOfAKind; excess > 0 {
			var paths []string
			for _, flag := range ofKind[maxFlagsOfAKind:] {
				paths = append(paths, flag.Path)
			}
			rest := task.Flag{Kind: kind, Detail: fmt.Sprintf("The same goes for other files: %d more.", excess)}
			ofKind = append(ofKind[:maxFlagsOfAKind], rest.About(paths))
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
