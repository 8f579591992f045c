package evidence

import (
	"io/fs"
	"path"
	"slices"
)

// runnerHook matches code that a test runner calls before or around the tests of other files.
var runnerHook = lazy(`^func (?:TestMain|init)\(|\bload_tests\b|\bpytest_plugins\b`)

// pathsToPutBack returns the value of Report.PutBack. It includes new test files, so that they are removed: they may
// depend on what the change added to the restored files.
func (in *inspection) pathsToPutBack(testPaths []string) []string {
	controlling := slices.DeleteFunc(slices.Clone(in.Paths),
		func(file string) bool { return roleOf(file) != productRole || !in.controlsTests(file) })
	if len(controlling) == 0 && !slices.ContainsFunc(testPaths, in.affectsOldTests) {
		return nil
	}
	return slices.Concat(testPaths, controlling)
}

// affectsOldTests reports whether a changed test file could alter how the base's tests run. A new file that only adds
// tests cannot.
func (in *inspection) affectsOldTests(file string) bool {
	if exists(in.Before, file) {
		return true
	}
	role := roleOf(file)
	if role == dataRole {
		return false
	}
	content, _ := in.read(in.After, file)
	hasTests := role == testByName || len(parseTestFile(file, content).tests) > 0
	onlyTests := hasTests && !runnerHook().MatchString(content)
	return !onlyTests && in.hadTestsUnder(path.Dir(file))
}

// controlsTests reports whether a changed file that is not a test decides which tests in its directory tree run.
func (in *inspection) controlsTests(file string) (controls bool) {
	switch path.Base(file) {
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
