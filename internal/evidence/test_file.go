package evidence

import (
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/repoconfig"
)

// role says what part a file plays in the tests. A higher role is more certainly a file of tests.
type role int

const (
	productRole role = iota
	// dataRole is a file in a test directory that is not code. helperRole is code there that holds no tests.
	dataRole
	helperRole
	// A runner finds the tests of a testByDirectory file because of where it is, and of a testByName file by its name.
	testByDirectory
	testByName
)

var (
	testDirectory = pattern(
		`(?i)(?:^|/)(?:tests?|__tests__|e2e|[^/]+[._-]tests?|test[_-]?suite|(?:android|jvm|common|integration)Test)/`,
	)
	dataDirectory = pattern(`(?i)(?:^|/)(?:test_?data|__snapshots__|__fixtures__|spec/fixtures)/`)
	specDirectory = pattern(`(?:^|/)spec/`)
	fixtures      = pattern(`(?i)(?:^|/)(?:fixtures?|(?:[^/]*[._-])?(?:disabled|skipped|ignored))/`)
	thirdParty    = pattern(`(?:^|/)(?:node_modules|vendor|third_party)/`)
	aboutTests    = pattern(`(?i)(?:^|/)(?:readme[^/]*|licen[sc]e[^/]*|\.[^/]*(?:ignore|keep|attributes|rc[^/]*))$`)

	earlyReturn = pattern(
		`^[ \t]*return(?: +(?:nil|None|true|0))?;?[ \t]*\n\s*[^\s})]|^[ \t]*if *\(?(?:false|False|0)\)? *[:{]`,
	)
	parameterRow = pattern(`^[ \t]+(?:pytest\.param)?\(.*$`)
	runsTests    = pattern(`\.Run\(|[(,] *m[,)]`)
	buildTag     = pattern(`^//go:build .*`)
	word         = pattern(`[\p{L}\p{N}]+`)
)

func roleOf(file string) role {
	l := languageOf(file)
	inTests := testDirectory.MatchString(file)
	switch {
	case thirdParty.MatchString(file), aboutTests.MatchString(file), isDependencyFile(file),
		repoconfig.IsCI(file):
		return productRole
	case dataDirectory.MatchString(file), inTests && (l == nil || fixtures.MatchString(file)):
		return dataRole
	case l == nil:
		return productRole
	case l.named.MatchString(file):
		return testByName
	case !inTests && !specDirectory.MatchString(file):
		return productRole
	case l.anyName:
		return testByDirectory
	}
	return helperRole
}

// IsTestFile reports whether a file holds only tests, their helpers or their data.
func IsTestFile(file string) bool { return roleOf(file) != productRole }

// testFile is one version of a file, parsed.
type testFile struct {
	path  string
	role  role
	tests []*test
	// outside is the code outside any test function. In a data file it is the whole file, and each line is a row.
	outside        *test
	skipAll, focus int
	// constraints are the file's Go build constraints. hidden means that its name keeps test runners from running it.
	constraints    []string
	hidden, binary bool
}

// test holds what is needed to compare two versions of a test function.
type test struct {
	file       *testFile
	name, body string
	src        source
	// scope is the line that opens the class or group that the test is in.
	scope string
	// swallowed counts the assertions that cannot fail the test, and the discarded panics.
	skips, swallowed int
	// assertions and rows are the texts of statements.
	statements       []statement
	assertions, rows []string
	// counterpart is the same test on the other side of the change, or nil.
	counterpart *test
	words       map[string]bool
}

// parsedTests remembers each test by its file's extension and its text. Most are the same in every version of a file.
type parsedTests map[[2]string]*test

func (p parsedTests) parseTest(f *testFile, l *language, src source) *test {
	key := [2]string{path.Ext(f.path), src.text}
	if p[key] == nil {
		p[key] = f.parseTest(l, src)
	}
	t := *p[key]
	t.file = f
	return &t
}

func (p parsedTests) parseTestFile(file, content string) *testFile {
	f := &testFile{path: file, role: roleOf(file)}
	l := languageOf(file)
	if f.role == dataRole {
		f.binary = strings.Contains(content, "\x00")
		f.outside = &test{file: f, body: content, rows: []string{content}}
		if !f.binary {
			f.outside.rows = slices.DeleteFunc(strings.Split(content, "\n"),
				func(row string) bool { return strings.TrimSpace(row) == "" })
			for i, row := range f.outside.rows {
				f.outside.rows[i] = squeeze(row)
			}
		}
		return f
	}
	src := l.read(content)
	f.skipAll = occurrences(l.skipAll, src)
	f.focus = occurrences(l.focus, src)
	f.hidden = l.hidden.MatchString(file)
	if path.Ext(file) == ".go" {
		header, _, _ := strings.Cut(content, "\npackage ")
		f.constraints = buildTag.FindAllString(header, -1)
	}
	var text, code strings.Builder
	floor := 0
	scope := ""
	depth := -1
	for _, match := range l.test.FindAllStringSubmatchIndex(src.code, -1) {
		if match[0] < floor || f.role == helperRole {
			continue
		}
		start, end := src.extent(floor, match[0], match[1])
		group := 2 + slices.IndexFunc(match[2:], func(offset int) bool { return offset >= 0 })
		t := p.parseTest(f, l, src.slice(start, end))
		t.name = unquoted(squeeze(src.text[match[group]:match[group+1]]))
		t.body = squeeze(src.text[start:match[group]] + src.text[match[group+1]:end])
		// Searching back for each test's scope would take quadratic time in a large class.
		if indent := indentOf(src.code[match[0]:]); indent != depth || leavesBlock(src.code[floor:start], indent) {
			scope = src.scopeOf(match[0])
			depth = indent
		}
		t.scope = scope
		t.skips += earlyReturns(src.slice(src.lineEnd(match[1]), max(end, src.lineEnd(match[1]))))
		if t.name != "TestMain" {
			f.tests = append(f.tests, t)
		} else if skipsAllTests(src.code[match[1]:end]) {
			f.focus++
		}
		text.WriteString(src.text[floor:start])
		code.WriteString(src.code[floor:start])
		floor = end
	}
	f.outside = p.parseTest(f, l, source{text.String() + src.text[floor:], code.String() + src.code[floor:]})
	if f.role == productRole { // Outside its tests, a product file's assertions are not part of any test.
		f.outside.assertions = nil
		f.outside.skips = 0
		f.outside.body = ""
	}
	return f
}

// leavesBlock reports whether some code has a line with less than the given indentation.
func leavesBlock(code string, indent int) bool {
	return slices.ContainsFunc(linesOf(code), func(line string) bool { return indentOf(line) < indent })
}

// skipsAllTests reports whether the body of a TestMain never runs the tests, or always exits with success.
func skipsAllTests(body string) bool {
	alwaysPasses := strings.Contains(body, "os.Exit(0)") && !strings.Contains(body, "if ")
	return !runsTests.MatchString(body) || alwaysPasses
}

func (f *testFile) parseTest(l *language, src source) *test {
	t := &test{file: f, src: src, body: squeeze(src.text), skips: occurrences(l.skip, src)}
	t.statements, t.swallowed = assertionsIn(l, src)
	t.swallowed += occurrences(discardedPanic, src)
	t.assertions = textsOf(t.statements)
	rows := l.row.FindAllStringIndex(src.code, -1)
	// A line in brackets or parentheses is a test case only in a table-driven test.
	switch extension := path.Ext(f.path); {
	case extension == ".py" && strings.Contains(src.code, "parametrize"):
		decorators, _, _ := strings.Cut(src.code, "def test")
		rows = append(rows, parameterRow.FindAllStringIndex(decorators, -1)...)
	case l.long == "`" && !strings.Contains(src.code, ".each"):
		rows = nil
	}
	cases := src.statementsAt(rows)
	t.rows = textsOf(cases)
	t.statements = append(t.statements, cases...)
	return t
}

// earlyReturns counts the statements at the top level of a test's body that keep the code after them from running: a
// bare return, or an "if false".
func earlyReturns(body source) (n int) {
	first := len(body.code) - len(strings.TrimLeft(body.code, "{ \t\n"))
	top := first - body.lineStart(first)
	for _, match := range earlyReturn.FindAllStringIndex(body.code, -1) {
		if indentOf(body.code[match[0]:]) == top {
			n++
		}
	}
	return n
}

func occurrences(p *lazyregexp.Regexp, src source) int {
	return len(p.FindAllStringIndex(src.code, -1))
}

func unquoted(name string) string {
	if len(name) > 1 && strings.ContainsAny(name[:1], "\"'`") {
		return strings.TrimSuffix(name[1:], name[:1])
	}
	return name
}

// squeeze collapses all whitespace to single spaces.
func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	addWords(words, text)
	return words
}

func addWords(words map[string]bool, text string) {
	for _, w := range word.FindAllString(strings.ToLower(text), -1) {
		words[w] = true
	}
}

func allIn(some, all map[string]bool) bool {
	for w := range some {
		if !all[w] {
			return false
		}
	}
	return true
}

// similarity returns the share of all words in two sets that are in both.
func similarity(a, b map[string]bool) float64 {
	shared := 0
	for w := range a {
		if b[w] {
			shared++
		}
	}
	return float64(shared) / float64(max(1, len(a)+len(b)-shared))
}
