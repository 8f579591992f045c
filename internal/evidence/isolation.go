package evidence

import (
	"path"
	"slices"
	"strings"
)

var (
	// sharedHook matches code that a test runner calls around other tests, or that replaces what they use.
	sharedHook = pattern(`^func (?:TestMain|init)\(|\bload_tests\b|\bpytest_plugins\b|\bautouse\b|` +
		`^(?:before|after)(?:Each|All)?\(|\b(?:RSpec\.configure|ModuleInitializer|AssemblyInitialize|SetUpFixture)\b|` +
		`__attribute__\(\(constructor|#\[ctor`)
	// sideEffect matches code whose effect can outlast its test.
	sideEffect = pattern(`(?:^|[^.\w])(?:setattr|exec|eval|exit!?)\(|^\s*(?:global|del) |\bsys\.(?:modules|path)\b|` +
		`\b(?:os\._?[eE]xit|sys\.exit|process(?:\.|::)exit|System\.exit|Environment\.Exit|os\.(?:Setenv|Chdir|chdir)|` +
		`atexit|process\.on|Object\.(?:assign|defineProperty)|define_method|class_eval|setProperty)\b|\)\.start\(\)|` +
		`\b(?:(?:vars|globals|__import__)\(|__dict__|_outcome|_exit\(|(?:syscall\.E|pytest\.e)xit|` +
		`Reflect\.|require\.cache)`)
	// runsOnImport matches a Python call that is outside any function.
	runsOnImport = pattern(`^[\w.]+\(`)
	writesFiles  = pattern(`(?i)\b(?:write_?(?:file|text|bytes|string|all)\w*|(?:fs|os|file|files|shutil)(?:\.|::)` +
		`(?:write|remove|unlink|rename|copy|rm|delete|create)\w*)\(|\bopen\(.*, *["'][wa]`)
	shellWrites = pattern(`(?:^|[^>&2-])>>? *[^\s&/>]|\b(?:sed +-i|cp|mv|rm|tee|patch|git|exit +0|trap)\b`)
	temporary   = pattern(`(?i)te?mp`)

	assignment = pattern(`(?:^|[;{])[ \t]*\*?([\w$@]+)((?:(?:\.|::)\w+|\[[^\]\n]*\])*) *[-+|]?=[^=>~]`)
	// declaration matches the ways in which code introduces names. The group that matches holds them.
	declaration = pattern(`([\w, ]+):=|\b(?:var|let|const|val|as|for) +(?:mut +)?[({\[]?([\w, $]+)|` +
		`^[ \t]*[\w<>\[\],.?*]+ +\*?(\w+) *[=;]|\b(?:def|func|function)\b[^(\n]*\(([^)\n]*)|\(([\w, ]*)\) *=>`)
	// definition matches a line that only gives something a name. The group that matches holds the name.
	definition = pattern(`^(?:from +\S+ +)?(?:import|use|using|require\w*|#include)\b(.*?)(?:\bfrom\b.*)?$|` +
		`^(?:(?:export|async|pub|public|private|static|final) +)*(?:def|class|function|fn|fun|void|struct) +(\w+)|` +
		`^(?:const|let|var|val) +([^=]+)|^(\w+) *=`)
	// structure matches a line that only groups tests, or annotates or closes something.
	structure = pattern(`^(?:[\s{}()\[\];,]*|end)$|^(?:RSpec\.)?(?:describe|context|suite)[ (]|^@|^#\[`)
	// localHook matches code that a test runner calls around the tests beside it.
	localHook = pattern(`(?i)\b(?:set_?up|tear_?down|before|after)\w*|\bdef (?:run|assert\w*|fail\w*|__\w+)\(`)
)

// reachesOut reports whether new code in a test file could change how other tests turn out. It errs towards yes, which
// costs only a run of the checks.
func reachesOut(file string, src source) bool {
	if sharedHook.MatchString(src.code) || sideEffect.MatchString(src.code) {
		return true
	}
	if path.Ext(file) == ".py" && runsOnImport.MatchString(src.code) {
		return true
	}
	if languageOf(file).words {
		return shellWrites.MatchString(src.code)
	}
	if writesFiles.MatchString(src.text) && !temporary.MatchString(src.text) {
		return true
	}
	local := wordsOf("self this _")
	for _, match := range declaration.FindAllStringSubmatch(src.code, -1) {
		addWords(local, strings.Join(match[1:], " "))
	}
	assignmentDeclares := slices.Contains([]string{".py", ".rb"}, path.Ext(file))
	for _, match := range assignment.FindAllStringSubmatch(src.code, -1) {
		name := strings.Trim(match[1], "@$")
		if assignmentDeclares && match[2] == "" {
			addWords(local, name)
		} else if !allIn(wordsOf(name), local) {
			return true
		}
	}
	return false
}

// onlyAddsTests reports whether the second version of a file leaves the tests of the first as they were, and adds
// nothing that could affect them.
func onlyAddsTests(was, now *testFile) bool {
	if len(was.tests) == 0 || now.role != was.role || !slices.Equal(was.constraints, now.constraints) {
		return false
	}
	pairTests([]*testFile{was}, []*testFile{now})
	names := bag{}
	for _, t := range was.tests {
		if t.counterpart == nil || t.counterpart.name != t.name || t.counterpart.scope != t.scope ||
			!onlyGainedCases(t, t.counterpart) {
			return false
		}
		names[t.scope+"\x00"+t.name]++
	}
	for _, t := range unpaired(now.tests) {
		// In several languages, a second test of the same name replaces the first.
		if names[t.scope+"\x00"+t.name] > 0 || reachesOut(now.path, t.src) {
			return false
		}
	}
	return onlyGainedDefinitions(was, now)
}

// onlyGainedCases reports whether a test is the same but for new assertions and new rows of its table.
func onlyGainedCases(was, now *test) bool {
	if was.src.text == now.src.text {
		return true
	}
	rest := []byte(now.src.text)
	old := bag{}
	old.add(slices.Concat(was.assertions, was.rows))
	for _, s := range now.statements {
		from := now.src.lineStart(s.from)
		isWholeLine := strings.TrimSpace(strings.TrimSuffix(now.src.code[from:s.from], "self.")) == ""
		if isWholeLine && old[s.text] == 0 && !reachesOut(now.file.path, now.src.slice(from, s.to)) {
			copy(rest[from:], strings.Repeat(" ", s.to-from))
		}
	}
	return slices.Equal(linesOf(was.src.text), linesOf(string(rest)))
}

// onlyGainedDefinitions reports whether the code outside a file's tests is the same but for new imports, helpers and
// groups whose names the old code does not use.
func onlyGainedDefinitions(was, now *testFile) bool {
	before := linesOf(was.outside.src.text)
	after := linesOf(now.outside.src.text)
	gone := missing(before, after)
	gained := missing(after, before)
	if reachesOut(now.path, languageOf(now.path).read(strings.Join(gained, "\n"))) {
		return false
	}
	// An import may grow to name more things.
	for _, line := range gone {
		i := slices.IndexFunc(gained, func(longer string) bool { return allIn(wordsOf(line), wordsOf(longer)) })
		if i < 0 || !importLine.MatchString(line) {
			return false
		}
		gained = slices.Delete(gained, i, i+1)
	}
	if !isSubsequence(missing(before, gone), after) {
		return false
	}
	used := bag{}
	for _, t := range append(slices.Clone(was.tests), was.outside) {
		used.add(namesIn(t.src.code))
	}
	depth := indentOf(was.tests[0].src.code)
	inNewBlock := false
	isAnnotated := false
	unmatched := bag{}
	unmatched.add(gained)
	for _, line := range after {
		isNew := len(unmatched.take([]string{line})) == 0
		if isAnnotated && !isNew { // A decorator can replace the old class or helper below it.
			return false
		}
		isAnnotated = isNew && annotation.MatchString(line)
		if indentOf(line) <= depth {
			inNewBlock = isNew
		} else if inNewBlock {
			continue
		}
		if isNew && !isNewDefinition(now.path, strings.TrimSpace(line), used) {
			return false
		}
	}
	return true
}

var (
	importLine = pattern(`^\s*(?:import|from|use)\b|= *require\(`)
	annotation = pattern(`\A\s*(?:@|#\[)`)
	identifier = pattern(`\w+`)
	goLine     = pattern(`^(?:func|type|var|const|import)\b|^(?:\w+ )?"[^"]+"$`)
)

func namesIn(code string) []string { return identifier.FindAllString(code, -1) }

// isNewDefinition reports whether a line only groups tests or defines names that are not in use.
func isNewDefinition(file, line string, used bag) bool {
	if path.Ext(file) == ".go" { // The compiler refuses a second definition of a name.
		return goLine.MatchString(line) || structure.MatchString(line)
	}
	code := languageOf(file).read(line).code
	if localHook.MatchString(code) {
		return false
	}
	match := definition.FindStringSubmatch(code)
	if match == nil {
		return structure.MatchString(code)
	}
	// Of a qualified name, only the last part comes into scope.
	bound := qualifier.ReplaceAllString(strings.Join(match[1:], " "), "")
	return !slices.ContainsFunc(namesIn(bound), func(name string) bool { return used[name] > 0 })
}

var qualifier = pattern(`\w+(?:\.|::)|\b(?:static|as|type)\b`)

// linesOf returns the lines that are not blank, with their indentation.
func linesOf(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if trimmed := strings.TrimRight(line, " \t\r\n"); trimmed != "" {
			lines = append(lines, trimmed)
		}
	}
	return lines
}

func isSubsequence(part, whole []string) bool {
	for _, item := range whole {
		if len(part) > 0 && part[0] == item {
			part = part[1:]
		}
	}
	return len(part) == 0
}
