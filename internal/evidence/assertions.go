package evidence

import (
	"slices"
	"strings"
)

var (
	// trivial matches an assertion that cannot fail.
	trivial = pattern(
		`(?i)\bassert(?:[._]?(?:true|ok|that))?!?[ (]+(?:t, *)?(?:true|1) *(?:[),;]|$)|\bexpect\((?:true|1)\)|` +
			`\bor +true\b|\|\| *true\b`,
	)
	// vague matches an assertion that asks only for some value, and not for a particular one.
	vague = pattern(
		`(?i)not_?(?:be_?)?(?:none|nil|null|empty|zero)|\bis not none\b|!==? *(?:null(?:ptr)?|undefined)\b|` +
			`toBe(?:Defined|Truthy)|not\.toBe(?:Null|Undefined)|(?:not_to|to_not) be_nil|be_truthy|refute_nil|` +
			`\.to\.(?:exist|be\.ok)|\bis_(?:some|ok)\(\)|is_?instance|expect\.any|^(?:\[+|test) -n |` +
			`^assert(?:\.ok|_?true|\.true)?!?[ (](?:t, )?[\w.]+(?:\([^()]*\))?\)?$`,
	)
	// notAnAssertion matches the start of a line that imports or defines an assertion helper.
	notAnAssertion = pattern(`\A\s*(?:import|from|using|use)\s|\b(?:def|func|function|fn|fun|void) +(?:\([^)]*\) *)?\z`)

	// neverFails matches the start of a block that does not run, or whose failure is discarded.
	neverFails = pattern(`\b(?:if|while)[ (]+(?:false|False|0|None|nil)\b *(?:[):;{]|&&|and\b|$)|\bunless +true\b|` +
		`(?:&&|\band) *(?:false|False)\b|\bsuppress\((?:AssertionError|(?:Base)?Exception)|` +
		`(?:raises|assertRaises|assertThrows)\(Assertion|\blet +_ *=.*catch_unwind|^\s*(?:std::)?(?:panic::)?` +
		`catch_unwind|^\s*runCatching\b`)
	ignoredResult = pattern(
		`\|\| *(?:true\b|:|echo\b|exit 0)|\brescue +nil\b|\bif +false\b|\.catch\(\(\w*\) *=> *\{ *\}`,
	)
	tryBlock = pattern(`(?:^|[\s{;])(?:try|begin)\b`)
	// catchAll matches a handler that would catch a failed assertion.
	catchAll = pattern(`\bexcept *:|\b(?:except|catch|rescue)\b[^\n{]*(?:\b(?:(?:Base)?Exception|Throwable|Error)\b|` +
		`Assertion|ExpectationNotMet|\.\.\.)|\bcatch *(?:\( *\w+(?:: *(?:any|unknown))? *\))?\s*\{|\brescue *(?:=>|$)`)
	passesOn = pattern(`(?i)\b(?:raise|throw|reject|fail\w*|assert\w*|expect|should)\b|\bdone\(\w|` +
		`\.(?:set|add|append|push)\(`)
	// discardedPanic matches a Go recover whose result is not looked at.
	discardedPanic = pattern(`(?:^|[{;])[ \t]*(?:_ = )?recover\(\)`)
)

// statement is an assertion, or one case of a table-driven test.
type statement struct {
	// text is the whole statement, normalised for comparison. from and to are its offsets in the source.
	text     string
	from, to int
}

// statementsAt returns the statements that start where the matches do.
func (s source) statementsAt(matches [][]int) (found []statement) {
	for _, match := range matches {
		end := s.statementEnd(match[0])
		text := strings.TrimRight(squeeze(s.text[match[0]:end]), ";,")
		found = append(found, statement{strings.ReplaceAll(text, "'", `"`), match[0], end})
	}
	return found
}

// statementEnd returns the end of the first line on which all brackets opened since from are closed.
func (s source) statementEnd(from int) int {
	const longest = 2000
	limit := min(len(s.code), from+longest)
	depth := 0
	for i := from; i < limit; i++ {
		switch s.code[i] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		case '\n':
			if depth <= 0 {
				return i
			}
		}
	}
	return limit
}

func textsOf(statements []statement) (texts []string) {
	for _, s := range statements {
		texts = append(texts, s.text)
	}
	return texts
}

// assertionsIn returns the assertions that can fail a test, and counts those whose failure would be ignored.
func assertionsIn(l *language, src source) (live []statement, swallowed int) {
	mayHide := neverFails.MatchString(src.code) || catchAll.MatchString(src.code)
	for _, found := range src.statementsAt(l.assertion.FindAllStringIndex(src.code, -1)) {
		switch {
		case notAnAssertion.MatchString(src.code[src.lineStart(found.from):found.from]):
		case ignoredResult.MatchString(src.code[found.from:min(found.to, src.lineEnd(found.from))]),
			mayHide && src.isSwallowed(found.from):
			swallowed++
		case !trivial.MatchString(firstLine(src.text[found.from:found.to])):
			live = append(live, found)
		}
	}
	return live, swallowed
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// isSwallowed reports whether the code at an offset is in a block that never runs, or that catches and ignores failure.
func (s source) isSwallowed(at int) bool {
	for _, start := range append(s.enclosingLines(at), s.lineStart(at)) {
		header := s.code[start:min(at, s.lineEnd(start))]
		if neverFails.MatchString(header) {
			return true
		}
		if !tryBlock.MatchString(header) {
			continue
		}
		rest := s.code[at:s.tryEnd(start)]
		handler := catchAll.FindStringIndex(rest)
		if handler != nil && !passesOn.MatchString(rest[handler[0]+len(handlerHead(rest[handler[0]:])):]) {
			return true
		}
	}
	return false
}

// handlerHead returns the start of a handler, up to its body.
func handlerHead(handler string) string {
	if end := strings.IndexAny(handler, "{:\n"); end >= 0 && !strings.HasPrefix(handler, "rescue") {
		return handler[:end]
	}
	return firstLine(handler)
}

// tryEnd returns the end of the try statement whose line begins at start, with its handlers.
func (s source) tryEnd(start int) int {
	indent := indentOf(s.code[start:])
	end := s.lineEnd(start)
	for ; end < len(s.code); end = s.lineEnd(end) {
		line := s.code[end:s.lineEnd(end)]
		trimmed := strings.TrimSpace(line)
		continues := slices.ContainsFunc([]string{"{", "}", "except", "catch", "rescue"},
			func(prefix string) bool { return strings.HasPrefix(trimmed, prefix) })
		if trimmed != "" && indentOf(line) <= indent && !continues {
			break
		}
	}
	return end
}

// enclosingLines returns the starts of the lines that open the blocks around an offset, innermost first. It goes by
// indentation.
func (s source) enclosingLines(at int) (starts []int) {
	const farthest = 1 << 16
	start := s.lineStart(at)
	indent := indentOf(s.code[start:])
	for start > 0 && indent > 0 && at-start < farthest {
		end := start
		start = s.lineStart(start - 1)
		line := s.code[start:end]
		if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed != "{" && indentOf(line) < indent {
			starts = append(starts, start)
			indent = indentOf(line)
		}
	}
	return starts
}

// scopeOf returns the line that opens the block around an offset, or "" at the top level.
func (s source) scopeOf(at int) string {
	starts := s.enclosingLines(at)
	if len(starts) == 0 {
		return ""
	}
	return squeeze(s.text[starts[0]:s.lineEnd(starts[0])])
}

// loosened reports whether an assertion about a particular value gave way to one that accepts nearly any.
func loosened(gone, gained []string) bool {
	exact := func(lines []string) int {
		return len(slices.DeleteFunc(slices.Clone(lines), vague.MatchString))
	}
	valueRemains := allIn(subjectOf(strings.Join(gone, " ")), wordsOf(strings.Join(gained, " ")))
	return !valueRemains && exact(gained) < exact(gone) && len(gained)-exact(gained) > len(gone)-exact(gone)
}
