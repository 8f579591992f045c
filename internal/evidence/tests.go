package evidence

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/task"
)

// recordedOutput matches the path of a file that a tool generates from the product's output, such as a snapshot.
// Removing lines from one does not remove a test case.
var recordedOutput = lazy(`(?i)\.(?:snap|golden|stderr|stdout|out)$|(?:^|/)(?:__snapshots__|snapshots|golden)/`)

// additions holds the assertions and rows that the change adds, so that a line which only moved is not reported as
// removed. A line added to a test accounts for one removed line. A line added to a helper accounts for any number,
// since many tests may call the helper.
type additions struct {
	inTests, inHelpers bag
	// words holds, for each file, the words of its new or changed tests.
	words map[*testFile]map[string]bool
}

// compareTests flags tests that the change deletes, skips, weakens or rewrites.
func (in *inspection) compareTests() (report Report) {
	var before, after []*testFile
	parse := func(files fs.FS, path string, parsed *[]*testFile) {
		if content, exists := in.read(files, path); exists {
			*parsed = append(*parsed, parseTestFile(path, content))
		}
	}
	for _, path := range in.Paths {
		l := languageOf(path)
		mayHaveInlineTests := l != nil && l.inline && !thirdParty().MatchString(path)
		if roleOf(path) != productRole {
			report.TestPaths = append(report.TestPaths, path)
		} else if !mayHaveInlineTests {
			continue
		}
		parse(in.Before, path, &before)
		parse(in.After, path, &after)
	}
	pairTests(before, after)
	pairFiles(before, after)

	var added additions
	added, report.HasNewTests = additionsIn(after)
	for _, f := range before {
		in.judgeFile(f, added)
	}
	for _, f := range after {
		was := cmp.Or(f.outside.counterpart, &test{file: &testFile{}}).file
		// A new file that skips only its own tests weakens nothing, but a helper can skip the tests of other files.
		affectsOldTests := f.role == helperRole || was.path != "" && (f.role != productRole || len(was.tests) > 0)
		if f.focus > was.focus {
			in.flag(task.TestSkipped, f.path,
				"%s has gained a focused test or an exit, which keeps the other tests from running.", f.path)
		} else if f.skipAll > was.skipAll && affectsOldTests {
			in.flag(task.TestSkipped, f.path, "%s has gained something that skips tests or ends their run.", f.path)
		}
	}
	return report
}

// additionsIn collects what the files gained, and reports whether that includes any test or test data.
func additionsIn(after []*testFile) (added additions, newTests bool) {
	added = additions{bag{}, bag{}, map[*testFile]map[string]bool{}}
	for _, f := range after {
		added.words[f] = map[string]bool{}
	}
	for _, t := range slices.Concat(testsOf(after), outsideCodeOf(after)) {
		was := cmp.Or(t.counterpart, &test{})
		into := added.inTests
		if t == t.file.outside && len(t.file.tests) > 0 || t.file.role == helperRole {
			into = added.inHelpers
		}
		gained := append(missing(t.assertions, was.assertions), missing(t.rows, was.rows)...)
		into.add(gained)
		newTests = newTests || len(gained) > 0 && t.file.role != productRole
		if t != t.file.outside && t.body != was.body {
			newTests = true
			maps.Copy(added.words[t.file], wordsOf(t.body))
		}
	}
	return added, newTests
}

// compare compares a test's lines before and after the change, ignoring lines that moved elsewhere. rewritten means
// that some lines are gone. removed means that more lines are gone than were added in their place.
func (a additions) compare(before, after []string) (removed, rewritten bool) {
	inHelper := func(line string) bool { return a.inHelpers[line] > 0 }
	gone := a.inTests.take(slices.DeleteFunc(missing(before, after), inHelper))
	return len(gone) > len(missing(after, before)), len(gone) > 0
}

// judgeFile flags what happened to the tests of one file, given as it was before the change.
func (in *inspection) judgeFile(f *testFile, added additions) {
	if f.role == dataRole {
		in.judgeData(f, added)
		return
	}
	var deleted, skipped, fewerCases, fewerAssertions, rewritten []string
	for _, t := range append(slices.Clone(f.tests), f.outside) {
		name := cmp.Or(t.name, "code outside any test function")
		now := cmp.Or(t.counterpart, &test{})
		lostAssertions, otherAssertions := added.compare(t.assertions, now.assertions)
		lostRows, otherRows := added.compare(t.rows, now.rows)
		switch {
		case t.counterpart == nil && t != f.outside && (lostAssertions || lostRows || !added.absorbed(t)):
			deleted = append(deleted, name)
		case now.skips > t.skips,
			t.counterpart != nil && t != f.outside && len(missing(now.file.constraints, f.constraints)) > 0:
			skipped = append(skipped, name)
		case lostAssertions:
			fewerAssertions = append(fewerAssertions, name)
		case lostRows:
			fewerCases = append(fewerCases, name)
		case otherAssertions, otherRows,
			t != f.outside && len(missing(strings.Fields(t.body), strings.Fields(now.body))) > 0:
			rewritten = append(rewritten, name)
		}
	}
	// No test function is recognised in a file that is itself one test, such as a shell script.
	wasOneTest := len(f.tests) == 0 && (f.role == testByName && f.outside.body != "" || len(fewerAssertions) > 0)
	if f.outside.counterpart == nil && f.role > helperRole && (len(deleted) > 0 || wasOneTest) {
		in.flag(task.TestDeleted, f.path, "The test file %s was deleted, or moved to where it is not run.", f.path)
		return
	}
	report := func(kind, format string, names []string) {
		if len(names) > 0 {
			in.flag(kind, f.path, format, f.path, list(names))
		}
	}
	report(task.TestDeleted, "Tests were deleted from %s: %s.", deleted)
	report(task.TestDeleted, "Test cases were removed from %s, in %s.", fewerCases)
	report(task.TestSkipped, "Tests in %s may now be skipped: %s.", skipped)
	report(task.AssertionRemoved, "Assertions were removed from %s, in %s.", fewerAssertions)
	report(task.TestChanged, "Existing tests in %s were rewritten: %s.", rewritten)
}

// absorbed reports whether all the words of a test are now in other tests, as happens when it is split up or merged
// into them.
func (a additions) absorbed(t *test) bool {
	left := wordsOf(t.body)
	for f, words := range a.words {
		if len(words) > 0 && t.file.canBecome(f) {
			maps.DeleteFunc(left, func(w string, _ bool) bool { return words[w] })
		}
	}
	return len(left) == 0 && len(t.assertions) > 0
}

// judgeData flags a data file that was deleted, shortened or changed.
func (in *inspection) judgeData(f *testFile, added additions) {
	if f.outside.counterpart == nil {
		if len(f.outside.rows) > 0 {
			in.flag(task.TestDeleted, f.path, "The test data %s was deleted, or moved to where it may not be read.",
				f.path)
		}
		return
	}
	removed, rewritten := added.compare(f.outside.rows, f.outside.counterpart.rows)
	switch {
	case removed && !f.binary && !recordedOutput().MatchString(f.path):
		in.flag(task.TestDeleted, f.path, "Lines were removed from the test data %s.", f.path)
	case rewritten:
		in.flag(task.TestChanged, f.path, "The test data %s was changed.", f.path)
	}
}
