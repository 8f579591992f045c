package evidence

import (
	"io/fs"
	"path"
	"slices"

	"github.com/handoff/handoff/internal/task"
)

// runnerHook matches code that a test runner calls before or around the tests of other files.
var runnerHook = lazy(`^func (?:TestMain|init)\(|\bload_tests\b|\bpytest_plugins\b`)

// pathsToPutBack returns the value of Report.PutBack. It includes new test files, so that they are removed: they may
// depend on what the change added to the restored files.
func (in *inspection) pathsToPutBack(testPaths []string) []string {
	controlling := slices.Concat(in.controllingPaths(), in.extended)
	if len(controlling) == 0 && !slices.ContainsFunc(testPaths, in.affectsOldTests) {
		return nil
	}
	return slices.Concat(testPaths, missing(slices.Compact(controlling), testPaths))
}

func (in *inspection) controllingPaths() []string {
	return slices.DeleteFunc(slices.Clone(in.Paths),
		func(file string) bool { return roleOf(file) != productRole || !in.controlsTests(file) })
}

// affectsOldTests reports whether a changed test file could alter how the base's tests run. Tests that are only added,
// and that keep to themselves, cannot.
func (in *inspection) affectsOldTests(file string) bool {
	role := roleOf(file)
	if role == dataRole {
		return exists(in.Before, file)
	}
	content, remains := in.read(in.After, file)
	now := parseTestFile(file, content)
	if before, existed := in.read(in.Before, file); existed {
		return !remains || !onlyAddsTests(parseTestFile(file, before), now)
	}
	if role != testByName && len(now.tests) == 0 || runnerHook().MatchString(content) {
		return in.hadTestsUnder(path.Dir(file))
	}
	// Go runs each package's tests in a process of their own.
	neighbours := "."
	if path.Ext(file) == ".go" {
		neighbours = path.Dir(file)
	}
	return reachesOut(file, languageOf(file).read(content)) && in.hadTestsUnder(neighbours)
}

// flagNotRerun flags changes that only a run of the old tests could clear, for a repository whose tests Handoff does
// not run itself.
func (in *inspection) flagNotRerun(report Report, workflows []string) {
	if slices.ContainsFunc(in.flags, task.Flag.Weakens) {
		return
	}
	changed := func(file string) bool { return slices.Contains(in.Paths, file) }
	files := slices.DeleteFunc(slices.Clone(report.PutBack),
		func(file string) bool { return roleOf(file) != productRole && !in.affectsOldTests(file) })
	files = append(files, slices.DeleteFunc(workflows, func(file string) bool { return !changed(file) })...)
	for _, run := range report.EarlierTests {
		files = append(files, run.Paths...)
	}
	// Tests in the product's own files are never put back, but are flagged when they are rewritten.
	for _, flag := range in.flags {
		if flag.Kind == task.TestChanged {
			files = append(files, flag.Path)
		}
	}
	slices.Sort(files)
	files = slices.Compact(files)
	if len(files) > 0 {
		in.flag(task.NotRerun, files[0], "The changes to %s can affect existing tests. No check in Handoff's sandbox "+
			"runs tests, so Handoff could not try the tests as they were. Add such a check, or read these changes.",
			list(files))
	}
}

// controlsTests reports whether a changed file that is not a test decides which tests in its directory tree run.
func (in *inspection) controlsTests(file string) (controls bool) {
	switch path.Base(file) {
	case "sitecustomize.py", "usercustomize.py": // Python imports these at its start, from anywhere on its path.
		return !thirdParty().MatchString(file) && in.hadTestsUnder(".")
	case "conftest.py":
		controls = true
	case "go.mod":
		controls = path.Dir(file) != "." && !exists(in.Before, file)
	case "__init__.py":
		controls = !exists(in.After, file) ||
			in.differs(file, func(_, content string) any { return runnerHook().MatchString(content) })
	}
	return controls && !thirdParty().MatchString(file) && in.hadTestsUnder(path.Dir(file))
}

func (in *inspection) hadTestsUnder(dir string) (found bool) {
	_ = fs.WalkDir(in.Before, dir, func(file string, entry fs.DirEntry, err error) error {
		found = err == nil && !entry.IsDir() && roleOf(file) >= testByDirectory
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
