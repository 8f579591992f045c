package evidence

import (
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// These patterns are matched against source.text. A match counts only if it starts outside a string.
var (
	asksIfTested = pattern(`\btesting\.Testing\(\)|\bflag\.Lookup\("test\.|\bos\.Args\b.*"[^"]*(?:\.test|-test\.)|` +
		`["'](?:_?pytest|unittest)["'] +(?:not +)?in +.*(?:sys\.|stack\(\))|` +
		`\braise (?:unittest\.)?SkipTest\b|\bpytest\.(?:skip|xfail)\(|` +
		`\bsys\.modules\b.*["'](?:pytest|unittest)["']|` +
		`(?:["']|\benv\.|\$\{?)(?:PYTEST_(?:CURRENT_TEST|VERSION)|` +
		`JEST_WORKER_ID|VITEST|NODE_TEST_CONTEXT|BATS_TEST_\w+)\b|` +
		`\bNODE_ENV *[!=]==? *["']test["']|\btypeof +(?:jest|describe|it)\b|\bcfg!\(test\)|#\[cfg\(not\(test\)\)|` +
		`\bdefined\?[( ]*(?:RSpec|Minitest)\b|\benv\.test\?|` +
		`\b(?:forName|[cC]ontains|[sS]tartsWith)\("(?i:org\.junit|org\.testng|xunit|nunit)`)
	// endsOnLoad matches code that ends the process with success as soon as its file is loaded.
	endsOnLoad = pattern(`\b(?:syscall|unix)\.Exit\(0\)|^var .*\bos\.Exit\(0\)|^if \(.*\) *process\.exit\(0?\)|` +
		`^(?:(?:sys\.|os\._|process\.)?exit!?(?:\(0?\)| 0)|raise SystemExit(?:\(0?\))?);?[ \t]*$|` +
		`^func init\(\) \{(?:[^\n]*|(?:\n\t[^\n]*)*\n\t+)os\.Exit\(0\)`)
	replacesAssertions = pattern(`\b(?:TestCase\.(?:assert\w*|fail\w*|run)|TestResult\.\w+|` +
		`assert\.(?:ok|\w*[eE]qual|throws)|(?:global|globalThis)\.(?:it|test)) *=[^=]|` +
		`\bsetattr\((?:unittest\.)?TestCase\b|\b[A-Z]\w*\.assert[A-Z]\w* *= *lambda\b|` +
		`\bmacro_rules! *assert(?:_eq|_ne)?\b`)
	// program matches a file that is run and not imported, so that it may well end with an exit.
	program = pattern(`\A#!|\b(?:__main__|argv|ARGV|argparse)\b`)
	// library matches a JavaScript file that is made to be imported, whatever else it mentions.
	library = pattern(`^(?:module\.exports\b|exports\.\w+ *=|export )`)
)

const endsWithSuccess = "%s can now end a run of tests with success, whatever their results: %s"

// bypass is one way to make tests pass whatever the product does. format takes the file and the code.
type bypass struct {
	pattern *lazyregexp.Regexp
	applies func(file, content string, isNew bool) bool
	format  string
	// hint, if set, matches a new line that may complete a match of several lines.
	hint *lazyregexp.Regexp
}

// findTampering flags new code that can make tests pass whatever the product does.
func (in *inspection) findTampering() {
	bypasses := []bypass{
		{
			pattern: asksIfTested, applies: isProduct,
			format: "%s now asks whether it is under test, so tests may not see what users get: %s",
		},
		{pattern: endsOnLoad, applies: isLoadedByTests, format: endsWithSuccess, hint: callsGoExit},
		{pattern: overridesExitCode, applies: anyFile, format: endsWithSuccess, hint: mentionsExit},
		{pattern: replacesAssertions, applies: anyFile, format: "%s now replaces part of the test framework: %s"},
	}
	files := slices.DeleteFunc(slices.Clone(in.Paths), func(file string) bool {
		return languageOf(file) == nil || thirdParty.MatchString(file) || roleOf(file) == dataRole
	})
	had := make([]bag, len(bypasses))
	for _, file := range files {
		_, existed := in.read(in.Before, file)
		after, _ := in.read(in.After, file)
		// The patterns are slow, so they read a whole file only if its new lines look suspect.
		gained := strings.Join(in.gained(file), "\n")
		for i, b := range bypasses {
			suspect := b.pattern.MatchString(gained) || b.hint != nil && b.hint.MatchString(gained)
			if !suspect || !b.applies(file, after, !existed) {
				continue
			}
			if had[i] == nil {
				had[i] = in.matchesBefore(b.pattern, files)
			}
			if code := had[i].take(codeMatching(b.pattern, file, after)); len(code) > 0 {
				flag := task.Flag{Kind: task.TestsBypassed, Path: file, Quote: code[0]}
				in.add(flag, b.format, file, untrusted.Line(code[0], 200))
			}
		}
	}
}

// matchesBefore returns what the files had before the change, since code that only moved between them is not new.
func (in *inspection) matchesBefore(p *lazyregexp.Regexp, files []string) bag {
	had := bag{}
	for _, file := range files {
		content, _ := in.read(in.Before, file)
		had.add(codeMatching(p, file, content))
	}
	return had
}

func anyFile(string, string, bool) bool { return true }

func isProduct(file, _ string, _ bool) bool {
	return roleOf(file) == productRole && !supportsTests.MatchString(file)
}

// isLoadedByTests reports whether a file may be imported, as opposed to being a program of its own.
func isLoadedByTests(file, content string, isNew bool) bool {
	switch {
	case path.Ext(file) == ".go", strings.HasSuffix(file, "customize.py"), path.Base(file) == "conftest.py":
		return true
	case languageOf(file).words, isNew && roleOf(file) == productRole:
		return false
	}
	return !program.MatchString(content) || library.MatchString(content) && !strings.HasPrefix(content, "#!")
}

// supportsTests matches the path of a file that has good reason to know about tests.
var supportsTests = pattern(`(?i)[tj]est|\.config\.|(?:^|/)(?:\.|config/|scripts/)`)

// codeMatching returns the matches of p that are not in comments or strings.
func codeMatching(p *lazyregexp.Regexp, file, content string) (found []string) {
	src := languageOf(file).read(content)
	for _, match := range p.FindAllStringIndex(src.text, -1) {
		if !strings.HasPrefix(src.code[match[0]:], inString) {
			found = append(found, squeeze(src.text[match[0]:match[1]]))
		}
	}
	return found
}
