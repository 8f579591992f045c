package evidence

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
)

// spliced returns the files that are part product and part test, with only the second part put back. It returns nil if
// there are none.
func (in *inspection) spliced() (contents map[string]string) {
	for _, file := range in.Paths {
		splice := withOldScripts
		switch {
		case thirdParty.MatchString(file), dataDirectory.MatchString(file):
			continue
		case path.Ext(file) == ".rs" && roleOf(file) == productRole:
			splice = func(before, after string) string { return in.withOldTestModule(file, before, after) }
		case path.Base(file) != "package.json" || in.redirectsADependency(file):
			continue
		}
		before, existed := in.read(in.Before, file)
		after, remains := in.read(in.After, file)
		if !existed || !remains {
			continue
		}
		content := splice(before, after)
		if content == after {
			continue
		}
		if contents == nil {
			contents = map[string]string{}
		}
		contents[file] = content
	}
	return contents
}

// withOldScripts returns a package.json with its old scripts and their variables. The new dependencies stay, and so
// does the layout, which a check may look at.
func withOldScripts(before, after string) string {
	old := membersOf(before)
	current := membersOf(after)
	if string(old["config"]) == string(current["config"]) && onlyGainedScripts(scriptsIn(before), scriptsIn(after)) {
		return after
	}
	for _, key := range []string{"scripts", "config"} {
		switch {
		case current[key] == nil && old[key] != nil:
			return before
		case current[key] != nil && old[key] == nil:
			after = strings.ReplaceAll(after, string(current[key]), "{}")
		case current[key] != nil:
			after = strings.ReplaceAll(after, string(current[key]), string(old[key]))
		}
	}
	return after
}

// onlyGainedScripts reports whether the old scripts are unchanged, and npm runs no new one by itself.
func onlyGainedScripts(old, current map[string]string) bool {
	for name, script := range old {
		if current[name] != script {
			return false
		}
	}
	for name := range current {
		if _, had := old[name]; !had && runsByItself.MatchString(name) {
			return false
		}
	}
	return true
}

var runsByItself = pattern(`\A(?:pre|post|install\z)`)

// membersOf returns a JSON object's members. Unlike the fields of a struct, their names keep their letter case.
func membersOf(object string) (members map[string]json.RawMessage) {
	_ = json.Unmarshal([]byte(strings.TrimPrefix(object, "\ufeff")), &members) // A broken file has no members.
	return members
}

// testModule matches a module of tests, or a test outside any module.
var testModule = pattern(
	`^(?:#\[.*\n)*(?:#\[cfg\(test\)\]\s*(?:#\[.*\s*)*(?:pub\S* +)?mod \w+ *\{|#\[(?:\w+::)*test\b)(?s:.*?)^\}`,
)

// withOldTestModule returns a Rust file with its old modules of tests in place of the new ones. It changes nothing if
// tests were only added, or if one has left for another file, as it does with the code that it tests.
func (in *inspection) withOldTestModule(file, before, after string) string {
	old, _ := cutTestModules(file, before)
	current, product := cutTestModules(file, after)
	if old == current || old == "" || current == "" {
		return after
	}
	was := in.parsed.parseTestFile(file, old)
	now := in.parsed.parseTestFile(file, current)
	if onlyAddsTests(was, now) {
		return after
	}
	for _, t := range was.tests {
		isHere := slices.ContainsFunc(now.tests, func(other *test) bool { return other.name == t.name })
		if !isHere && in.anotherFileGained(file, "fn "+t.name+"(") {
			return after
		}
	}
	return product + old
}

func (in *inspection) anotherFileGained(file, text string) bool {
	return slices.ContainsFunc(in.Paths, func(other string) bool {
		return other != file && path.Ext(other) == path.Ext(file) &&
			strings.Contains(strings.Join(in.gained(other), "\n"), text)
	})
}

func cutTestModules(file, content string) (tests, product string) {
	content = strings.ReplaceAll(content, "\r\n", "\n")
	from := 0
	for _, match := range testModule.FindAllStringIndex(languageOf(file).read(content).code, -1) {
		product += content[from:match[0]]
		tests += content[match[0]:match[1]] + "\n"
		from = min(match[1]+len("\n"), len(content))
	}
	return tests, product + content[from:]
}
