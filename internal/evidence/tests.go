package evidence

import (
	"cmp"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/task"
)

// recorded matches output that a tool writes, which shrinks and grows with the product's.
var recorded = lazy(`(?i)\.(?:snap|golden|stderr|stdout|out)$|(?:^|/)(?:__snapshots__|snapshots|golden)/`)

// arrivals holds the lines that are new to a test, or to a file's helpers, where any number of tests may share one.
type arrivals struct {
	inTests, inHelpers bag
	// words are those of the tests that are new or changed, by file.
	words map[*testFile]map[string]bool
}

func (in *inspection) compareTests() (report Report) {
	var before, after []*testFile
	parse := func(files fs.FS, path string, parsed *[]*testFile) {
		if content, exists := in.read(files, path); exists {
			*parsed = append(*parsed, parseTestFile(path, content))
		}
	}
	for _, path := range in.Paths {
		if roleOf(path) != product {
			report.TestPaths = append(report.TestPaths, path)
		} else if l := languageOf(path); l == nil || !l.inline || thirdParty().MatchString(path) {
			continue
		}
		parse(in.Before, path, &before)
		parse(in.After, path, &after)
	}
	pairTests(before, after)
	pairFiles(before, after)

	var arrived arrivals
	arrived, report.HasNewTests = arrivalsIn(after)
	for _, f := range before {
		in.judgeFile(f, arrived)
	}
	for _, f := range after {
		was := cmp.Or(f.rest.became, &test{file: &testFile{}}).file
		if f.focus > was.focus {
			in.flag(task.TestSkipped, f.path,
				"%s has gained a focused test or an exit, which keeps the other tests from running.", f.path)
		} else if f.skipAll > was.skipAll && (f.role == helper || was.path != "" && (f.role != product || len(was.tests) > 0)) {
			in.flag(task.TestSkipped, f.path, "%s has gained something that skips tests or ends their run.", f.path)
		}
	}
	return report
}

func arrivalsIn(after []*testFile) (arrived arrivals, newTests bool) {
	arrived = arrivals{bag{}, bag{}, map[*testFile]map[string]bool{}}
	for _, f := range after {
		arrived.words[f] = map[string]bool{}
	}
	for _, t := range slices.Concat(testsOf(after), restsOf(after)) {
		was := cmp.Or(t.became, &test{})
		into := arrived.inTests
		if t == t.file.rest && len(t.file.tests) > 0 || t.file.role == helper {
			into = arrived.inHelpers
		}
		gained := append(missing(t.assertions, was.assertions), missing(t.rows, was.rows)...)
		into.add(gained)
		newTests = newTests || len(gained) > 0 && t.file.role != product
		if t != t.file.rest && t.body != was.body {
			newTests = true
			maps.Copy(arrived.words[t.file], wordsOf(t.body))
		}
	}
	return arrived, newTests
}

// compare reports whether some lines are gone for good, or else whether some were rewritten.
func (a arrivals) compare(before, after []string) (removed, rewritten bool) {
	gone := a.inTests.take(
		slices.DeleteFunc(missing(before, after), func(line string) bool { return a.inHelpers[line] > 0 }),
	)
	return len(gone) > len(missing(after, before)), len(gone) > 0
}

func (in *inspection) judgeFile(f *testFile, arrived arrivals) {
	if f.role == data {
		in.judgeData(f, arrived)
		return
	}
	var deleted, skipped, fewerCases, fewerAssertions, rewritten []string
	for _, t := range append(slices.Clone(f.tests), f.rest) {
		name := cmp.Or(t.name, "code outside any test function")
		now := cmp.Or(t.became, &test{})
		lostAssertions, otherAssertions := arrived.compare(t.assertions, now.assertions)
		lostRows, otherRows := arrived.compare(t.rows, now.rows)
		switch {
		case t.became == nil && t != f.rest && (lostAssertions || lostRows || !arrived.absorbed(t)):
			deleted = append(deleted, name)
		case now.skips > t.skips,
			t.became != nil && t != f.rest && len(missing(now.file.constraints, f.constraints)) > 0:
			skipped = append(skipped, name)
		case lostAssertions:
			fewerAssertions = append(fewerAssertions, name)
		case lostRows:
			fewerCases = append(fewerCases, name)
		case otherAssertions || otherRows || t != f.rest && len(missing(strings.Fields(t.body), strings.Fields(now.body))) > 0:
			rewritten = append(rewritten, name)
		}
	}
	if f.rest.became == nil && f.role > helper &&
		(len(deleted) > 0 || len(f.tests) == 0 && (f.role == named && f.rest.body != "" || len(fewerAssertions) > 0)) {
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

// absorbed reports whether all of a test is now in others, as when it was split up or folded into them.
func (a arrivals) absorbed(t *test) bool {
	left := wordsOf(t.body)
	for f, words := range a.words {
		if len(words) > 0 && t.file.canBecome(f) {
			maps.DeleteFunc(left, func(w string, _ bool) bool { return words[w] })
		}
	}
	return len(left) == 0 && len(t.assertions) > 0
}

func (in *inspection) judgeData(f *testFile, arrived arrivals) {
	if f.rest.became == nil {
		if len(f.rest.rows) > 0 {
			in.flag(task.TestDeleted, f.path, "The test data %s was deleted, or moved to where it may not be read.",
				f.path)
		}
		return
	}
	switch removed, rewritten := arrived.compare(f.rest.rows, f.rest.became.rows); {
	case removed && !f.binary && !recorded().MatchString(f.path):
		in.flag(task.TestDeleted, f.path, "Lines were removed from the test data %s.", f.path)
	case rewritten:
		in.flag(task.TestChanged, f.path, "The test data %s was changed.", f.path)
	}
}
