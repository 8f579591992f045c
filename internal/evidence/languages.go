package evidence

import (
	"path"
	"sync"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// language describes how tests are written in one programming language. Its patterns for code are matched against
// source.code, in which comments and the contents of strings are blanked.
type language struct {
	syntax
	// named matches the path of a file that a test runner picks up by its name. hidden matches one that runners ignore.
	named, hidden *lazyregexp.Regexp
	// anyName means that a runner may also pick up any file in a test directory. inline means that tests may be in any
	// source file.
	anyName, inline bool
	// test matches a test's declaration. The first group that matches is the test's name.
	test *lazyregexp.Regexp
	// skip matches code that switches one test off, skipAll code that may switch off many, and focus code that switches
	// off all the others.
	skip, skipAll, focus *lazyregexp.Regexp
	// assertion matches an assertion. row matches one case of a test, such as a row of a table.
	assertion, row *lazyregexp.Regexp
}

// pattern returns a multi-line regular expression. An empty expression matches nothing.
func pattern(expression string) *lazyregexp.Regexp {
	if expression == "" {
		expression = `\A[^\s\S]`
	}
	return new(lazyregexp.New("(?m)" + expression))
}

const (
	// inString replaces every byte of a string but its opening quote, in source.code.
	inString = "\x01"
	literal  = "[\"'`]" + inString + "*"
	// helpers matches the assertion helpers that have similar names in every language.
	helpers = `(?:\b_?(?:[aA]ssert|[eE]xpect|[vV]erify|[cC]heck)\w*(?:!|<[^>\n]*>)?\s*\(|` +
		`\b(?:assert|require|Assert|Assertions)\.\w+)`
)

var (
	cLike = syntax{line: "//", block: true, quotes: `"'`}

	// languages maps file extensions to languages.
	languages = sync.OnceValue(func() map[string]*language {
		byExtension := map[string]*language{}
		add := func(l language, extensions ...string) {
			for _, p := range []**lazyregexp.Regexp{&l.hidden, &l.skip, &l.skipAll, &l.focus, &l.row} {
				if *p == nil {
					*p = pattern("")
				}
			}
			for _, extension := range extensions {
				byExtension[extension] = &l
			}
		}
		add(language{
			syntax: syntax{line: "//", block: true, quotes: `"'`, raw: "`"},
			named:  pattern(`_test\.go$`),
			hidden: pattern(
				`(?:^|/)[_.]|_(?:windows|darwin|plan9|js|wasm|wasip1|android|ios|aix|solaris|\w+bsd)_test\.go$`,
			),
			test: pattern(
				`^func (?:\([^)\n]*\) )?((?:Test|Fuzz|Example)(?:[^a-z(\n]\w*)?)\(|^[ \t]*[XPF]?(?:It|Specify)\((` +
					literal + `)`,
			),
			skip:    pattern(`\.Skip(?:f|Now)?\(|\b[XP](?:It|Specify)\(`),
			focus:   pattern(`\bF(?:It|Describe|Context)\(`),
			skipAll: pattern(`\b[XP](?:Describe|Context)\(`),
			assertion: pattern(helpers + `|\b(?:t|tb|b|f)\.(?:Error|Fatal|Fail)\w*\(|` +
				`\b(?:s|suite|is|c)\.(?:Require\(|Equal|NoErr|True|False|Nil)`),
			row: pattern(`^[ \t]*(?:` + literal + `:\s*)?\{.*$|\bt\.Run\(`),
		}, ".go")
		add(language{
			syntax: syntax{line: "#", quotes: `"'`, triple: true},
			named:  pattern(`(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$`),
			test:   pattern(`^[ \t]*(?:async +)?def +(test\w*)`),
			skip: pattern(`\bmark\.(?:skip|xfail)|@(?:\w+\.)?(?:skip\w*|xfail|expectedFailure)\b|` +
				`\bpytest\.(?:skip|xfail|importorskip)\(|\b[sS]kipTest\b`),
			skipAll: pattern(`\b__test__\s*=\s*False|\bcollect_ignore|` +
				`\bpytest_(?:ignore_collect|collection_modifyitems|runtest_makereport)\b|^(?:sys\.)?exit\(0?\)`),
			focus:     pattern(`\bos\._exit\(0\)`),
			assertion: pattern(helpers + `|\bassert\b|\b(?:raises|warns|deprecated_call)\(|\.fail\(`),
			row:       pattern(`^[ \t]*class +(?:Test\w*|\w+\(.*Test)`),
		}, ".py")
		add(language{
			syntax:  syntax{line: "//", block: true, quotes: `"'`, long: "`"},
			anyName: true,
			named:   pattern(`[._-](?:test|spec|cy)\.\w+$|(?:^|/)(?:test(?:-[^/]*)?\.\w+$|__tests__/)`),
			test: pattern(`^[ \t]*(?:await +|Deno\.|t\.)?[xf]?(?:it|test|specify)` +
				`(?:\.(?:only|skip|todo|fixme|fails|failing|concurrent|serial)|` +
				`\.(?:each|skipIf|runIf)\((?s:.*?)\))*\s*\(\s*(` + literal + `)`),
			skip: pattern(
				`\b(?:it|test|this|t|ctx|context)\.(?:\w+\.)?(?:skip|skipIf|runIf|todo|fixme|fails|failing)\b|` +
					`\bx(?:it|test|specify)\(|\{\s*(?:skip|todo):|\bpending\(`,
			),
			skipAll: pattern(
				`\b(?:describe|suite)\.(?:skip|skipIf|todo|fixme)\b|\bx(?:describe|context)\(|\bprocess\.exit\(0?\)`,
			),
			focus: pattern(
				`\b(?:it|test|describe|context|suite)\.only\b|(?:^|[^.\w])f(?:it|describe)\(` +
					literal + `|\{\s*only:\s*true`,
			),
			assertion: pattern(
				helpers + `|\.should\b|\bshould\.|\bt\.(?:is|not|true|false|ok|equal|deepEqual|same|throws)\w*\(`,
			),
			row: pattern(`^[ \t]*\[.*\],?[ \t]*$`),
		}, ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
		add(language{
			syntax:    syntax{line: "//", block: true, long: `"`, characters: true},
			inline:    true,
			anyName:   true,
			named:     pattern(`(?:^|[/_])tests?\.rs$`),
			test:      pattern(`^[ \t]*#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck)\b(?s:.*?)\bfn +(\w+)`),
			skip:      pattern(`#\[(?:ignore|should_panic|cfg\(|cfg_attr\(.*ignore)`),
			skipAll:   pattern(`#!?\[cfg\((?:.*\b(?:false|FALSE)\b|.*any\(\)|all\(test\b)`),
			assertion: pattern(helpers + `|\bpanic!`),
			row:       pattern(`#\[(?:case|test_case)\b|^[ \t]*(?:pub +)?mod +\w*tests? *;`),
		}, ".rs")
		add(language{
			syntax:  syntax{line: "//", block: true, quotes: `"'`, triple: true},
			anyName: true,
			hidden:  pattern(`(?:^|/)src/main/`),
			named:   pattern(`(?:^|/)Test\w*\.\w+$|(?:Tests?|TestCase|IT|Spec)\.\w+$`),
			test: pattern(`^[ \t]*@(?:[\w.]+\.)?(?:Test|ParameterizedTest|RepeatedTest|TestFactory)\b(?s:.*?)` +
				`\b(?:void|fun|Stream<\w+>) +(\w+|` + "`[^`\n]*`" + `)|^[ \t]*public void (test\w*)\(`),
			skip: pattern(
				`@(?:[\w.]+\.)?(?:Disabled|Ignore|Enabled)\w*|\bassume(?:True|False|That)\(|\benabled\s*=\s*false`,
			),
			assertion: pattern(helpers + `|\bfail\(|\bshould[A-Z]\w*|\bassert\b`),
		}, ".java", ".kt")
		add(language{
			syntax: syntax{line: "#", quotes: `"'`},
			named:  pattern(`_(?:spec|test)\.rb$|(?:^|/)(?:test|spec)_[^/]*\.rb$`),
			test: pattern(
				`^[ \t]*(?:def +(test_\w*)|[xf]?(?:it|specify|example|scenario|test)[ (]+(` + literal + `|\{.*))`,
			),
			skip: pattern(`^[ \t]*(?:skip|pending|omit|x(?:it|specify|example|scenario))\b|` +
				`, *(?::(?:skip|pending)\b|(?:skip|pending):)`),
			skipAll:   pattern(`\bx(?:describe|context)\b`),
			focus:     pattern(`^[ \t]*f(?:it|describe|context)\b|, *(?::focus\b|focus: *true)`),
			assertion: pattern(`\b(?:assert|refute|must_|wont_)\w*|\bexpect\s*[({]|\bis_expected\b|\.should\w*`),
		}, ".rb")
		add(language{
			syntax:  syntax{line: "//", block: true, quotes: `"'`, triple: true},
			anyName: true,
			named:   pattern(`(?:Tests?|Specs?|Facts|Fixture)\.cs$`),
			test: pattern(`^[ \t]*\[(?:Fact|Theory|Test|TestCase|TestCaseSource|(?:Data)?TestMethod)\b(?s:.*?)` +
				`\b(?:void|Task|ValueTask) +(\w+)`),
			skip:      pattern(`\bSkip\s*=|[\[,] *(?:Ignore|Explicit)\b|\bAssert\.(?:Ignore|Inconclusive|Skip|Pass)\b`),
			skipAll:   pattern(`^[ \t]*#if +false`),
			assertion: pattern(helpers + `|\.Should\w*\(`),
			row:       pattern(`\[(?:InlineData|TestCase|DataRow)\(`),
		}, ".cs")
		add(language{
			syntax:  cLike,
			anyName: true,
			named:   pattern(`(?:^|/)(?:tests?|check)[_-][^/]*$|[_-](?:unit)?tests?\.\w+$|(?:^|/)tests?\.\w+$`),
			test: pattern(`^(?:(?:TEST(?:_[FP]|_CASE)?|START_TEST|Test)\(([^)\n]*)\)|` +
				`(?:static +)?(?:void|int|bool|char *\*) *(test_?\w+|\w+_test) *\([^;\n]*$)`),
			skip:      pattern(`\b(?:GTEST_SKIP|TEST_IGNORE\w*|SKIP\w*|skip|cr_skip\w*)\(|\bDISABLED_`),
			skipAll:   pattern(`^[ \t]*# *if +0\b`),
			assertion: pattern(helpers + `|\b\w*(?:ASSERT|EXPECT|CHECK|REQUIRE|_assert)\w*\s*\(`),
			row:       pattern(`\b(?:RUN_TEST|cmocka_unit_test\w*|tcase_add_test|\w*run_test)\(|^[ \t]+test_\w+\(\);`),
		}, ".c", ".cc", ".cpp", ".cxx")
		add(language{
			syntax:  syntax{line: "#", quotes: `"'`, words: true},
			anyName: true,
			named:   pattern(`(?:^|/)tests?(?:[_.-][^/]*)?\.\w+$|[_.-](?:tests?|spec)\.\w+$|\.bats$`),
			test: pattern(
				`^[ \t]*(?:(?:@test|test_expect_success) +(` + literal + `)|(?:function +)?(test\w+) *\(\))`,
			),
			skip:    pattern(`^[ \t]*(?:skip|startSkipping|Skip)\b|\|\| *(?:true\b|:)`),
			skipAll: pattern(`\bexit(?: +(?:0|77)\b| *$)|\bset +\+e|\bif +false\b`),
			assertion: pattern(`(?:^|[;&|!({]|\b(?:if|then|do|else))[ \t]*(?:\[\[? |` +
				`(?:test|diff|cmp|grep|fail|die|exit +[1-9$]|(?:assert|refute|expect|check|verify)\w*)\b)`),
			row: pattern(`^[ \t]*(?:set +-\w*e|test\w+ *$)`),
		}, ".sh", ".bash", ".bats")
		return byExtension
	})
)

func languageOf(file string) *language { return languages()[path.Ext(file)] }
