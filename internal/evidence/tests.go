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
var recordedOutput = pattern(`(?i)\.(?:snap|golden|stderr|stdout|out)$|(?:^|/)(?:__snapshots__|snapshots|golden)/`)

// additions holds the assertions and rows that the change adds, so that a line which only moved is not reported as
// removed. A line added to a test accounts for one removed line. A line added to a helper accounts for any number,
// since many tests may call the helper.
type additions struct {
	inTests, inHelpers bag
	// words holds, for each file, the words of its new or changed tests, and of its other new lines.
	words map[*testFile]map[string]bool
	// assertions counts the new assertions and rows in code.
	assertions int
}

// compareTests flags tests that the change deletes, skips, weakens or rewrites.
func (in *inspection) compareTests() (report Report) {
	var before, after []*testFile
	parse := func(files fs.FS, path string, parsed *[]*testFile) {
		if content, exists := in.read(files, path); exists {
			*parsed = append(*parsed, in.parsed.parseTestFile(path, content))
		}
	}
	for _, path := range in.Paths {
		l := languageOf(path)
		mayHaveInlineTests := l != nil && l.inline && !thirdParty.MatchString(path)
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
		if in.since != "" && !slices.Contains(before, was) {
			continue // The comparison with the base covers a new file.
		}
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
	added = additions{inTests: bag{}, inHelpers: bag{}, words: map[*testFile]map[string]bool{}}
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
		if t.file.role != dataRole {
			added.assertions += len(gained)
		}
		newTests = newTests || len(gained) > 0 && t.file.role != productRole
		if t != t.file.outside && t.body != was.body {
			newTests = true
			addWords(added.words[t.file], t.name+" "+t.body)
		} else if t.body != was.body && t.file.role != dataRole {
			addWords(added.words[t.file], strings.Join(missing(linesOf(t.src.text), linesOf(was.src.text)), " "))
			// A table of cases can stand outside the test that reads it, and can have any form.
			hasGrown := len(missing(strings.Fields(t.body), strings.Fields(was.body))) > 0
			newTests = newTests || hasGrown && t.file.role > helperRole
		}
	}
	return added, newTests
}

// compare returns the lines that a test lost and gained. A line that moved elsewhere is not lost.
func (a additions) compare(before, after []string) (gone, gained []string) {
	inHelper := func(line string) bool { return a.inHelpers[line] > 0 }
	return a.inTests.take(slices.DeleteFunc(missing(before, after), inHelper)), missing(after, before)
}

// fate is what a change did to one test.
type fate int

const (
	untouched fate = iota
	deleted
	lostCases
	skipped
	swallowed
	madeVague
	lostAssertions
	rewritten
)

// findings has the flag for each fate. A format takes the file and the tests' names.
var findings = [...]struct{ kind, format string }{
	deleted:        {task.TestDeleted, "Tests were deleted from %s: %s."},
	lostCases:      {task.TestDeleted, "Test cases were removed from %s, in %s."},
	skipped:        {task.TestSkipped, "Tests in %s may now be skipped: %s."},
	swallowed:      {task.AssertionRemoved, "Failures in %s are now ignored, in %s."},
	madeVague:      {task.AssertionRemoved, "Assertions in %s were loosened to accept nearly any value, in %s."},
	lostAssertions: {task.AssertionRemoved, "Assertions were removed from %s, in %s."},
	rewritten:      {task.TestChanged, "Existing tests in %s were rewritten: %s."},
}

// judgeFile flags what happened to the tests of one file, given as it was before the change.
func (in *inspection) judgeFile(f *testFile, added additions) {
	if f.role == dataRole {
		if in.concerns(f.outside) {
			in.judgeData(f, added)
		}
		return
	}
	var names [len(findings)][]string
	wasOneTest := false
	for _, t := range append(slices.Clone(f.tests), f.outside) {
		if !in.concerns(t) {
			continue
		}
		result := added.fateOf(t)
		names[result] = append(names[result], cmp.Or(t.name, "code outside any test function"))
		// No test function is recognised in a file that is itself one test, such as a shell script.
		wasOneTest = len(f.tests) == 0 && (f.role == testByName && t.body != "" || result == lostAssertions)
	}
	if f.outside.counterpart == nil && f.role > helperRole && (len(names[deleted]) > 0 || wasOneTest) {
		lost := ""
		if len(names[deleted]) > 0 {
			lost = " It had " + list(names[deleted]) + "."
		}
		in.flag(task.TestDeleted, f.path, "The test file %s was deleted, or moved to where it is not run.%s",
			f.path, lost)
		return
	}
	for result := deleted; result <= rewritten; result++ {
		if len(names[result]) > 0 {
			flag := task.Flag{Kind: findings[result].kind, Path: f.path, Quote: names[result][0]}
			in.add(flag, findings[result].format, f.path, list(names[result]))
		}
	}
}

// fateOf judges one test. If what the test checked is still there in another form, the test counts as rewritten, and a
// run of the old version decides.
func (a additions) fateOf(t *test) fate {
	now := cmp.Or(t.counterpart, &test{})
	isOutside := t == t.file.outside
	if t.counterpart != nil && !isOutside && len(missing(now.file.constraints, t.file.constraints)) > 0 {
		return skipped
	}
	if t.counterpart != nil && t.src.text == now.src.text {
		return untouched
	}
	goneAssertions, newAssertions := a.compare(t.assertionsInUse(), now.assertions)
	goneRows, newRows := a.compare(t.rows, now.rows)
	switch {
	case t.counterpart == nil && !isOutside:
		if a.absorbed(t) || t.hasTwin() {
			return rewritten
		}
		return deleted
	case now.skips > t.skips && (!isOutside || len(t.file.tests) > 0 || now.swallowed <= t.swallowed):
		return skipped
	case now.swallowed > t.swallowed && (len(goneAssertions) > 0 || discardedPanic.MatchString(now.src.code)):
		return swallowed
	case loosened(goneAssertions, newAssertions):
		return madeVague
	case a.countLost(t, goneAssertions) > len(newAssertions):
		return lostAssertions
	case a.countLost(t, goneRows) > len(newRows):
		return lostCases
	case len(goneAssertions) > 0, len(goneRows) > 0 && !isOutside && !isSubsequence(namesIn(t.body), namesIn(now.body)),
		!isOutside && len(missing(strings.Fields(t.body), strings.Fields(now.body))) > 0:
		return rewritten
	}
	return untouched
}

// assertionsInUse returns a test's assertions. For the code outside tests, it leaves out the assertions of helpers that
// the change removed whole, since whatever called those is judged itself.
func (t *test) assertionsInUse() (kept []string) {
	if t != t.file.outside || len(t.file.tests) == 0 && t.file.role != helperRole {
		return t.assertions
	}
	now := cmp.Or(t.counterpart, &test{})
	for _, s := range t.statements[:len(t.assertions)] {
		if strings.Contains(now.body, t.src.scopeOf(s.from)) {
			kept = append(kept, s.text)
		}
	}
	return kept
}

// hasTwin reports whether the file had another test with the same body, and still has it.
func (t *test) hasTwin() bool {
	return slices.ContainsFunc(t.file.tests, func(other *test) bool {
		return other.counterpart != nil && other.counterpart.body == t.body && other.scope == t.scope
	})
}

// countLost counts the statements that are gone from a test with nothing in their place. A statement was only reworded
// if the test gained code, and all that the statement was about is in the file's changed code.
func (a additions) countLost(t *test, gone []string) (lost int) {
	now := t.counterpart
	if now == nil {
		return len(gone)
	}
	gained := slices.DeleteFunc(missing(linesOf(now.src.text), linesOf(t.src.text)), func(line string) bool {
		return trivial.MatchString(line) || strings.Contains(t.body, squeeze(line)) || !doesWork.MatchString(line)
	})
	for _, text := range gone {
		if len(gained) == 0 || !allIn(subjectOf(text), a.words[now.file]) {
			lost++
		}
	}
	return lost
}

var (
	// doesWork matches a line that could check something, as a call or a row can.
	doesWork = pattern(`[(\[{,]|\b(?:assert|must|should)`)
	// testWord matches the words of test frameworks and languages, which say nothing about what is tested.
	testWord = pattern(`^(?:(?:assert|expect|should|must|wont|refute|require|tobe|toequal|error|fatal|fail)\w*|` +
		`is(?:equalto|true|false|null|notnull|empty)|t|to|be|is|eq|eql|equals?|not|have|self|test|testing|it|do|end|` +
		`def|fn|fun|func|function|void|public|static|fact|var|let|const|done|true|false|type|instanceof)$`)
)

// subjectOf returns the words of some test code that say what it tests.
func subjectOf(code string) map[string]bool {
	words := wordsOf(code)
	maps.DeleteFunc(words, func(w string, _ bool) bool { return testWord.MatchString(w) })
	return words
}

// absorbed reports whether nearly all that a test was about is now in new or changed tests, as happens when it is split
// up, merged into others, or both renamed and rewritten.
func (a additions) absorbed(t *test) bool {
	const mostLost = 0.2
	left := subjectOf(t.body)
	all := len(left)
	for f, words := range a.words {
		if len(f.tests) > 0 && t.file.canBecome(f) {
			maps.DeleteFunc(left, func(w string, _ bool) bool { return words[w] })
		}
	}
	return all > 0 && float64(len(left)) <= mostLost*float64(all) && a.assertions > 0
}

// judgeData flags a data file that was deleted, shortened or changed.
func (in *inspection) judgeData(f *testFile, added additions) {
	if f.outside.counterpart == nil {
		if len(f.outside.rows) > 0 && supporting.MatchString(f.path) {
			in.flag(task.TestChanged, f.path, "The test data %s was deleted.", f.path)
		} else if len(f.outside.rows) > 0 {
			in.flag(task.TestDeleted, f.path, "The test data %s was deleted, or moved to where it may not be read.",
				f.path)
		}
		return
	}
	gone, gained := added.compare(f.outside.rows, f.outside.counterpart.rows)
	holdsCases := !f.binary && !recordedOutput.MatchString(f.path) && !supporting.MatchString(f.path)
	switch {
	case len(gone) > len(gained) && holdsCases:
		in.flag(task.TestDeleted, f.path, "Lines were removed from the test data %s.", f.path)
	case len(gone) > 0:
		in.flag(task.TestChanged, f.path, "The test data %s was changed.", f.path)
	}
}

// supporting matches the path of a file that tests use, such as a template or a key, and that is not a list of cases.
var supporting = pattern(`(?i)\.(?:opts|pro|properties|conf|cfg|ini|pem|key|crt|ru|erb|ejs|jade|pug|tmpl|css|png|jpg)$`)
