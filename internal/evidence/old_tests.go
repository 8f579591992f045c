package evidence

import (
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/handoff/handoff/internal/task"
)

// runnerHook matches code that a test runner calls before or around the tests of other files.
var runnerHook = pattern(`^func (?:TestMain|init)\(|\bload_tests\b|\bpytest_plugins\b`)

// planPutBack fills in the run with the base's tests. Its paths include new test files, so that they are removed: they
// may depend on what the change added to the restored files.
func (in *inspection) planPutBack(report *Report) {
	report.Spliced = in.spliced()
	others := slices.Concat(in.controls(), in.extended, slices.Collect(maps.Keys(report.Spliced)))
	if len(others) == 0 && !slices.ContainsFunc(report.TestPaths, in.affectsOldTests) {
		return
	}
	slices.Sort(others)
	others = missing(slices.Compact(others), report.TestPaths)
	report.PutBack = slices.Concat(report.TestPaths, others)
	holdsTests := func(file string) bool { return path.Ext(file) == ".rs" && report.Spliced[file] != "" }
	report.Controls = slices.DeleteFunc(others, holdsTests)
}

// affectsOldTests reports whether a changed test file could alter how the base's tests run. Tests that are only added,
// and that keep to themselves, cannot.
func (in *inspection) affectsOldTests(file string) bool {
	role := roleOf(file)
	if role == dataRole {
		return exists(in.Before, file) || in.isControl(file)
	}
	content, remains := in.read(in.After, file)
	now := in.parsed.parseTestFile(file, content)
	if before, existed := in.read(in.Before, file); existed {
		return !remains || !onlyAddsTests(in.parsed.parseTestFile(file, before), now) ||
			modeOf(in.Before, file) != modeOf(in.After, file)
	}
	if role != testByName && len(now.tests) == 0 || runnerHook.MatchString(content) {
		return in.hadTestsUnder(path.Dir(file))
	}
	// Go runs each package's tests in a process of their own.
	neighbours := "."
	if path.Ext(file) == ".go" {
		neighbours = path.Dir(file)
	}
	return reachesOut(file, languageOf(file).read(content)) && in.hadTestsUnder(neighbours)
}

// modeOf returns a file's mode without following a link. A runner may pass over a link, or a file that it cannot run.
func modeOf(files fs.FS, file string) fs.FileMode {
	entries, _ := fs.ReadDir(files, path.Dir(file)) // The tree reports its own failures.
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && entry.Name() == path.Base(file) {
			return info.Mode()
		}
	}
	return 0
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
	if len(workflows) == 0 && !in.hadTestsUnder(".") {
		files = missing(files, report.Controls) // There are no tests to steer.
	}
	files = append(files, slices.DeleteFunc(workflows, func(file string) bool { return !changed(file) })...)
	for _, run := range report.EarlierTests {
		files = append(files, run.Paths...)
	}
	for _, flag := range in.flags {
		if flag.Kind == task.TestChanged {
			files = append(files, flag.Path)
		}
	}
	slices.Sort(files)
	files = slices.Compact(files)
	if len(files) > 0 {
		in.add(task.Flag{Kind: task.NotRerun}.About(files),
			"The changes to %s can affect existing tests. No check in Handoff's sandbox "+
				"runs tests, so Handoff could not try the tests as they were. Add such a check, or read these changes.",
			list(files))
	}
}

// flagOutOfReach flags changed tests that a run of the checks would not try as they were.
func (in *inspection) flagOutOfReach(report Report) {
	if slices.ContainsFunc(in.flags, task.Flag.Weakens) {
		return
	}
	putBack := slices.Clone(report.PutBack)
	for _, run := range report.EarlierTests {
		putBack = append(putBack, run.Paths...)
	}
	var rewritten []string
	for _, flag := range in.flags {
		if flag.Kind != task.TestChanged || slices.Contains(rewritten, flag.Path) {
			continue
		}
		rewritten = append(rewritten, flag.Path)
		if roleOf(flag.Path) == productRole && !slices.Contains(putBack, flag.Path) {
			in.flag(task.NotRerun, flag.Path, "Tests in %s were rewritten, and Handoff cannot put them back "+
				"without the code around them. Read these changes.", flag.Path)
		}
	}
	if files := in.onlyOnGitHub(slices.Concat(rewritten, report.TestPaths)); len(files) > 0 {
		in.add(task.Flag{Kind: task.NotRerun}.About(files),
			"The changes to %s can affect existing tests that only GitHub runs, so "+
				"Handoff could not try them as they were. Add a check that runs them, or read these changes.",
			list(files))
	}
}

// onlyOnGitHub returns those of the changed tests that a workflow runs, and no check in the sandbox does.
func (in *inspection) onlyOnGitHub(files []string) []string {
	if len(in.traced.runners) == 0 {
		return nil // The checks run their tests in a way that cannot be followed.
	}
	slices.Sort(files)
	files = slices.DeleteFunc(slices.Compact(files), func(file string) bool {
		return roleOf(file) < testByDirectory || in.traced.runs(file) || !in.wasRewritten(file)
	})
	if len(files) == 0 {
		return nil
	}
	onGitHub := in.part(in.Change)
	onGitHub.traced = newTrace()
	steps, _ := workflowChecks(in.Before)
	onGitHub.compareChecks(steps)
	return slices.DeleteFunc(files, func(file string) bool { return !onGitHub.traced.runs(file) })
}

func (in *inspection) wasRewritten(file string) bool {
	isRewrite := func(f task.Flag) bool { return f.Kind == task.TestChanged && f.Path == file }
	return slices.ContainsFunc(in.flags, isRewrite) || in.affectsOldTests(file)
}
