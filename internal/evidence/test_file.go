package evidence

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// role is what a path is to the tests.
type role int

const (
	product role = iota
	// data is whatever else is in a test directory, helper is code there that holds no test of its own.
	data
	helper
	// A runner finds tests in a file by its place, or more surely by its name.
	placed
	named
)

var (
	testDirectory = lazy(
		`(?i)(?:^|/)(?:tests?|__tests__|e2e|[^/]+[._-]tests?|test[_-]?suite|(?:android|jvm|common|integration)Test)/`,
	)
	dataDirectory = lazy(`(?i)(?:^|/)(?:test_?data|__snapshots__|__fixtures__|spec/fixtures)/`)
	specDirectory = lazy(`(?:^|/)spec/`)
	fixtures      = lazy(`(?i)(?:^|/)(?:fixtures?|(?:[^/]*[._-])?(?:disabled|skipped|ignored))/`)
	thirdParty    = lazy(`(?:^|/)(?:node_modules|vendor|third_party)/`)
	aboutTests    = lazy(`(?i)(?:^|/)(?:readme[^/]*|licen[sc]e[^/]*|\.[^/]*(?:ignore|keep|attributes|rc[^/]*))$`)

	trivial = lazy(
		`(?i)\bassert(?:[._]?(?:true|ok|that))?!?[ (]+(?:t, *)?(?:true|1) *(?:[),;]|$)|\bexpect\((?:true|1)\)|\bor +true\b|\|\| *true\b`,
	)
	earlyReturn = lazy(
		`^[ \t]*return(?: +(?:nil|None|true|0))?;?[ \t]*\n\s*[^\s})]|^[ \t]*if *\(?(?:false|False|0)\)? *[:{]`,
	)
	parameterRow = lazy(`^[ \t]+(?:pytest\.param)?\(.*$`)
	runsTests    = lazy(`\.Run\(|[(,] *m[,)]`)
	buildTag     = lazy(`^//go:build .*`)
	word         = lazy(`[\p{L}\p{N}]+`)
)

func lazy(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return pattern(expression) })
}

func roleOf(file string) role {
	l := languageOf(file)
	inTests := testDirectory().MatchString(file)
	switch {
	case thirdParty().MatchString(file), aboutTests().MatchString(file), isDependencyFile(file), isCI(file):
		return product
	case dataDirectory().MatchString(file), inTests && (l == nil || fixtures().MatchString(file)):
		return data
	case l == nil:
		return product
	case l.named.MatchString(file):
		return named
	case !inTests && !specDirectory().MatchString(file):
		return product
	case l.anyName:
		return placed
	}
	return helper
}

// testFile is one version of a file.
type testFile struct {
	path  string
	role  role
	tests []*test
	// rest is what belongs to no test. In a data file, each line is one of its rows.
	rest           *test
	skipAll, focus int
	// constraints keep the file out of some builds, and hidden means that its name keeps it out of ours.
	constraints    []string
	hidden, binary bool
}

// test is a test function, as far as comparing needs it.
type test struct {
	file             *testFile
	name, body       string
	skips            int
	assertions, rows []string
	// became is the same test on the other side of the change.
	became *test
	words  map[string]bool
}

func parseTestFile(file, content string) *testFile {
	f := &testFile{path: file, role: roleOf(file)}
	l := languageOf(file)
	if f.role == data {
		f.binary = strings.Contains(content, "\x00")
		f.rest = &test{file: f, body: content, rows: []string{content}}
		if !f.binary {
			f.rest.rows = slices.DeleteFunc(strings.Split(content, "\n"),
				func(row string) bool { return strings.TrimSpace(row) == "" })
			for i, row := range f.rest.rows {
				f.rest.rows[i] = squeeze(row)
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
		f.constraints = buildTag().FindAllString(header, -1)
	}
	var text, code strings.Builder
	floor := 0
	for _, match := range l.test.FindAllStringSubmatchIndex(src.code, -1) {
		if match[0] < floor || f.role == helper {
			continue
		}
		start, end := src.extent(floor, match[0], match[1])
		group := 2 + slices.IndexFunc(match[2:], func(offset int) bool { return offset >= 0 })
		t := f.parseTest(l, src.slice(start, end))
		t.name = unquoted(squeeze(src.text[match[group]:match[group+1]]))
		t.body = squeeze(src.text[start:match[group]] + src.text[match[group+1]:end])
		t.skips += bareReturns(src.slice(src.lineEnd(match[1]), max(end, src.lineEnd(match[1]))))
		if t.name != "TestMain" {
			f.tests = append(f.tests, t)
		} else if code := src.code[match[1]:end]; !runsTests().MatchString(code) || strings.Contains(code, "os.Exit(0)") && !strings.Contains(code, "if ") {
			f.focus++
		}
		text.WriteString(src.text[floor:start])
		code.WriteString(src.code[floor:start])
		floor = end
	}
	f.rest = f.parseTest(l, source{text.String() + src.text[floor:], code.String() + src.code[floor:]})
	if f.role == product { // Its other assertions are the product's.
		f.rest.assertions = nil
		f.rest.skips = 0
		f.rest.body = ""
	}
	return f
}

func (f *testFile) parseTest(l *language, src source) *test {
	t := &test{file: f, body: squeeze(src.text), skips: occurrences(l.skip, src), rows: linesWith(l.row, src)}
	t.assertions = slices.DeleteFunc(linesWith(l.assertion, src), trivial().MatchString)
	// Only a test that goes through a table has cases in rows.
	switch extension := path.Ext(f.path); {
	case extension == ".py" && strings.Contains(src.code, "parametrize"):
		t.rows = append(t.rows, linesWith(parameterRow(), src)...)
	case l.long == "`" && !strings.Contains(src.code, ".each"):
		t.rows = nil
	}
	return t
}

// bareReturns counts what ends or disables a body at its top level, with more to follow.
func bareReturns(body source) (n int) {
	first := len(body.code) - len(strings.TrimLeft(body.code, "{ \t\n"))
	top := first - body.lineStart(first)
	for _, match := range earlyReturn().FindAllStringIndex(body.code, -1) {
		if indentOf(body.code[match[0]:]) == top {
			n++
		}
	}
	return n
}

func occurrences(p *regexp.Regexp, src source) int { return len(p.FindAllStringIndex(src.code, -1)) }

// linesWith returns the rest of the line from each match.
func linesWith(p *regexp.Regexp, src source) (lines []string) {
	for _, match := range p.FindAllStringIndex(src.code, -1) {
		const longest = 400
		near := src.slice(match[0], min(len(src.code), match[0]+longest))
		lines = append(lines,
			strings.ReplaceAll(strings.TrimRight(squeeze(near.text[:near.lineEnd(0)]), ";,"), "'", `"`))
	}
	return lines
}

func unquoted(name string) string {
	if len(name) > 1 && strings.ContainsAny(name[:1], "\"'`") {
		return strings.TrimSuffix(name[1:], name[:1])
	}
	return name
}

func squeeze(text string) string { return strings.Join(strings.Fields(text), " ") }

func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	for _, w := range word().FindAllString(strings.ToLower(text), -1) {
		words[w] = true
	}
	return words
}

// likeness is the share of two sets' words that are in both.
func likeness(a, b map[string]bool) float64 {
	shared := 0
	for w := range a {
		if b[w] {
			shared++
		}
	}
	return float64(shared) / float64(max(1, len(a)+len(b)-shared))
}
