package evidence

import (
	"io/fs"
	"path"
	"slices"
)

// hook matches code that a runner calls around other files' tests.
var hook = lazy(`^func (?:TestMain|init)\(|\bload_tests\b|\bpytest_plugins\b`)

// pathsToPutBack takes new tests out too, since they may need what the others have gained.
func (in *inspection) pathsToPutBack(testPaths []string) []string {
	steering := slices.DeleteFunc(slices.Clone(in.Paths),
		func(file string) bool { return roleOf(file) != product || !in.steersFromOutside(file) })
	if len(steering) == 0 && !slices.ContainsFunc(testPaths, in.affectsOldTests) {
		return nil
	}
	return slices.Concat(testPaths, steering)
}

func (in *inspection) affectsOldTests(file string) bool {
	if exists(in.Before, file) {
		return true
	}
	role := roleOf(file)
	if role == data {
		return false
	}
	content, _ := in.read(in.After, file)
	onlyTests := (role == named || len(parseTestFile(file, content).tests) > 0) && !hook().MatchString(content)
	return !onlyTests && in.hadTestsUnder(path.Dir(file))
}

// steersFromOutside reports whether a file that is no test decides which of those below it run.
func (in *inspection) steersFromOutside(file string) (steers bool) {
	switch path.Base(file) {
	case "conftest.py":
		steers = true
	case "go.mod":
		steers = path.Dir(file) != "." && !exists(in.Before, file)
	case "__init__.py":
		steers = !exists(in.After, file) ||
			in.differs(file, func(_, content string) any { return hook().MatchString(content) })
	}
	return steers && !thirdParty().MatchString(file) && in.hadTestsUnder(path.Dir(file))
}

func (in *inspection) hadTestsUnder(dir string) (found bool) {
	_ = fs.WalkDir(in.Before, dir, func(file string, entry fs.DirEntry, err error) error {
		found = err == nil && !entry.IsDir() && roleOf(file) >= placed
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
