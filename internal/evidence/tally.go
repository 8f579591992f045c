package evidence

import (
	"path"
	"slices"
	"strconv"
	"strings"
)

var (
	// testsRun matches the totals that test runners print. testsLeftOut matches what some of those totals include
	// although it did not run. Each group that matches is a number.
	testsRun = pattern(`\b(\d+) (?:passed|failed|passing|failing)\b|^Ran (\d+) tests? in |^[#ℹ] (?:pass|fail) (\d+)$|` +
		`Tests run: (\d+),.*Skipped: \d+$|^(\d+) (?:examples?, \d+ failure|runs, \d+ assertions)|` +
		`! +- Failed: +(\d+), Passed: +(\d+)`)
	testsLeftOut = pattern(`(?:\(|, )(?:skipped|expected failures)=(\d+)|Tests run: .*Skipped: (\d+)$|` +
		`failures?, (\d+) pending|errors, (\d+) skips`)
	// goPackage matches Go's line for a package whose tests ran. Go prints no number of tests.
	goPackage = pattern(`^(?:ok  |FAIL)\t\S+\t(?:[\d.]+s|\(cached\))(?:\tcoverage.*)?$`)

	endsOrSkips = pattern(`(?:\b|_)[eE]xit(?:Process)?\b|\b(?:SystemExit|SkipTest|TestAborted\w*|Assum\w+\.\w+)\b|` +
		`\b(?:skip|xfail|importorskip|execv\w*)\(|\bresult\.stop\(`)
	// buildFile matches a file, other than a manifest, that says what is built.
	buildFile = pattern(`(?:^|/)(?:CMakeLists\.txt|meson\.build|settings\.gradle(?:\.kts)?|gradle\.properties|` +
		`[^/]*\.sln|Directory\.Build\.\w+|[^/]*\.config\.\w+|tsconfig[^/]*\.json|deno\.jsonc?|pnpm-workspace\.yaml)$`)
	rustModule = pattern(`\bmod \w+;`)
)

// CountResults adds up the passes and failures that test runners report in a check's output. It returns 0 if there is
// no report that it knows.
func CountResults(output string) int {
	sum := func(matches [][]string) (total int) {
		for _, match := range matches {
			for _, group := range match[1:] {
				n, _ := strconv.Atoi(group) // A group that did not match is empty.
				total += n
			}
		}
		return total
	}
	total := 0
	for line := range strings.Lines(output) {
		line = strings.TrimRight(line, "\r\n")
		if goPackage.MatchString(line) {
			total++
		} else if mayBeTotals(line) {
			total += sum(testsRun.FindAllStringSubmatch(line, -1))
			total -= sum(testsLeftOut.FindAllStringSubmatch(line, -1))
		}
	}
	return max(0, total)
}

// mayBeTotals spares most lines the patterns, which are slow.
func mayBeTotals(line string) bool {
	return slices.ContainsFunc([]string{"pass", "ail", "Ran ", "skip"},
		func(word string) bool { return strings.Contains(line, word) })
}

// mayRunFewerTests reports whether the change could keep tests from running without touching them. It errs towards yes.
func (in *inspection) mayRunFewerTests() bool {
	return slices.ContainsFunc(in.Paths, func(file string) bool {
		l := languageOf(file)
		switch {
		case thirdParty.MatchString(file), roleOf(file) == dataRole:
			return false
		case isDependencyFile(file), buildFile.MatchString(file):
			return path.Base(file) == "Cargo.toml" || in.hadTestsUnder(".")
		case l == nil || l.words:
			return false
		case l.inline && in.losesAModule(file):
			return true
		}
		return slices.ContainsFunc(in.gained(file), endsOrSkips.MatchString) && (l.inline || in.hadTestsUnder("."))
	})
}

// losesAModule reports whether a Rust file no longer brings in another file, or may now do so only on a condition.
func (in *inspection) losesAModule(file string) bool {
	before, _ := in.read(in.Before, file)
	after, _ := in.read(in.After, file)
	lost := missing(linesOf(before), linesOf(after))
	isAttribute := func(line string) bool { return strings.Contains(line, "[cfg") || strings.Contains(line, "#[path") }
	return slices.ContainsFunc(lost, rustModule.MatchString) ||
		before != "" && slices.ContainsFunc(in.gained(file), isAttribute)
}
