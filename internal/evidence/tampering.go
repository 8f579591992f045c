package evidence

import (
	"path"
	"regexp"
	"strings"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// These patterns are matched against source.text. A match counts only if it starts outside a string.
var (
	asksIfTested = lazy(`\btesting\.Testing\(\)|\bflag\.Lookup\("test\.|\bos\.Args\b.*"[^"]*(?:\.test|-test\.)|` +
		`["'](?:_?pytest|unittest)["'] +(?:not +)?in +.*(?:sys\.|stack\(\))|\bsys\.modules\b.*["'](?:pytest|unittest)["']|` +
		`(?:["']|\benv\.|\$\{?)(?:PYTEST_(?:CURRENT_TEST|VERSION)|JEST_WORKER_ID|VITEST|NODE_TEST_CONTEXT|BATS_TEST_\w+)\b|` +
		`\bNODE_ENV *[!=]==? *["']test["']|\btypeof +(?:jest|describe|it)\b|\bcfg!\(test\)|#\[cfg\(not\(test\)\)|` +
		`\bdefined\?[( ]*(?:RSpec|Minitest)\b|\benv\.test\?|` +
		`\b(?:forName|[cC]ontains|[sS]tartsWith)\("(?i:org\.junit|org\.testng|xunit|nunit)`)
	// endsOnLoad matches code that ends the process with success as soon as its file is loaded.
	endsOnLoad = lazy(`^(?:(?:sys\.|os\._|process\.)?exit!?(?:\(0?\)| 0)|raise SystemExit(?:\(0?\))?);?[ \t]*$|` +
		`^func init\(\) \{(?:[^\n]*|(?:\n\t[^\n]*)*\n\t+)(?:os|syscall)\.Exit\(0\)|` +
		`\batexit\.register\(.*_exit|\bat_exit *\{ *exit!?[ (]*(?:0|true)|` +
		`\bprocess\.on\(["']exit.*(?:exitCode *= *0|exit\(0\))`)
	replacesAssertions = lazy(`\b(?:TestCase\.(?:assert\w*|fail\w*|run)|TestResult\.\w+|` +
		`assert\.(?:ok|\w*[eE]qual|throws)|(?:global|globalThis)\.(?:it|test)) *=[^=]|\bsetattr\((?:unittest\.)?TestCase\b`)
	// program matches a file that is run and not imported, so that it may well end with an exit.
	program = lazy(`\A#!|\b(?:__main__|argv|ARGV|argparse)\b`)
)

// findTampering flags new code that can make tests pass whatever the product does.
func (in *inspection) findTampering() {
	for _, kind := range []struct {
		pattern     *regexp.Regexp
		productOnly bool
		format      string
	}{
		{asksIfTested(), true, "%s now asks whether it is under test, so the tests may not see what users get: %s"},
		{endsOnLoad(), false, "%s can now end a run of tests with success, whatever their results: %s"},
		{replacesAssertions(), false, "%s now replaces part of the test framework: %s"},
	} {
		// Code that only moved between files is not new.
		had := bag{}
		gained := map[string][]string{}
		for _, file := range in.Paths {
			if !mayTamper(file, kind.productOnly) {
				continue
			}
			before, existed := in.read(in.Before, file)
			after, _ := in.read(in.After, file)
			isProgram := languageOf(file).words || path.Ext(file) != ".go" &&
				(program().MatchString(after) || !existed && roleOf(file) == productRole)
			if kind.pattern != endsOnLoad() || !isProgram {
				gained[file] = codeMatching(kind.pattern, file, after)
			}
			if len(gained[file]) > 0 || after == "" {
				had.add(codeMatching(kind.pattern, file, before))
			}
		}
		for _, file := range in.Paths {
			if code := had.take(gained[file]); len(code) > 0 {
				in.flag(task.TestsBypassed, file, kind.format, file, untrusted.Line(code[0], 200))
			}
		}
	}
}

func mayTamper(file string, productOnly bool) bool {
	if languageOf(file) == nil || thirdParty().MatchString(file) {
		return false
	}
	if !productOnly {
		return roleOf(file) != dataRole
	}
	return roleOf(file) == productRole && !supportsTests().MatchString(file)
}

// supportsTests matches the path of a file that has good reason to know about tests.
var supportsTests = lazy(`(?i)[tj]est|\.config\.|(?:^|/)(?:\.|config/|scripts/)`)

// codeMatching returns the matches of p that are not in comments or strings.
func codeMatching(p *regexp.Regexp, file, content string) (found []string) {
	src := languageOf(file).read(content)
	for _, match := range p.FindAllStringIndex(src.text, -1) {
		if !strings.HasPrefix(src.code[match[0]:], inString) {
			found = append(found, squeeze(src.text[match[0]:match[1]]))
		}
	}
	return found
}
