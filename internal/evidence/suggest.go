package evidence

import (
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/handoff/handoff/internal/task"
)

// shebang captures a script's shell with its options. Without -e, say, a script would pass although its tests failed.
var shebang = pattern(`\A#!.*?\b((?:sh|bash)\b(?: +[-\w]+)*)`)

const cmakeTest = "cmake -B /tmp/build && cmake --build /tmp/build && ctest --test-dir /tmp/build"

// Suggestion is a check that suits a repository. Source is the file that suggested it.
type Suggestion struct {
	task.Check
	Source string
}

// SuggestChecks suggests checks from the files at the top of a repository. It prefers a Makefile's targets and a test
// script, which show how the repository itself runs its tools.
func SuggestChecks(files fs.FS) (suggestions []Suggestion) {
	has := func(file, text string) bool { return firstWith(files, text, file) != "" }
	hasOwn := map[string]bool{}
	project := readProjectScripts(files)
	offer := func(applies bool, name, run, source string) {
		if !applies || hasOwn[name] || project.needsDocker(run) ||
			slices.ContainsFunc(suggestions, func(s Suggestion) bool { return s.Run == run }) {
			return
		}
		if slices.ContainsFunc(suggestions, func(s Suggestion) bool { return s.Name == name }) {
			name += " (" + source + ")"
		}
		suggestions = append(suggestions, Suggestion{task.Check{Name: name, Run: run}, source})
	}
	for _, file := range makefiles {
		content, _ := readText(files, file)
		for _, target := range []string{"test", "check", "lint"} {
			_, defined := parseMakefile(content).recipes[target]
			offer(defined, target, "make "+target, file)
			hasOwn[target] = hasOwn[target] || defined && !project.needsDocker("make "+target)
		}
	}
	run, script := firstScript(files, "script/test", "scripts/test", "scripts/test.sh", "tests/run.sh", "test.sh")
	offer(script != "", "test", run, script)
	hasOwn["test"] = hasOwn["test"] || script != ""

	for _, s := range slices.Concat(nodeChecks(files), goChecks(files), pythonChecks(files), javaChecks(files)) {
		offer(true, s.Name, s.Run, s.Source)
	}

	cargoTest := "cargo test"
	if has("Cargo.toml", "[workspace") {
		cargoTest += " --workspace" // Otherwise a package at the root is the only one that is tested.
	}
	for _, s := range []struct{ file, text, name, run string }{
		{"Cargo.toml", "", "test", cargoTest},
		{"Gemfile", "rspec", "test", "bundle exec rspec"},
		{"Rakefile", "TestTask", "test", "bundle exec rake test"},
		{"CMakeLists.txt", "enable_testing", "test", cmakeTest},
	} {
		offer(has(s.file, s.text), s.name, s.run, s.file)
	}
	solutions, _ := fs.Glob(files, "*.sln*")
	for _, file := range solutions {
		offer(true, "test", "dotnet test", file)
	}
	if !slices.ContainsFunc(suggestions, func(s Suggestion) bool { return s.Name == "test" }) {
		run, script := firstScript(files, "check.sh")
		offer(script != "", "test", run, script)
	}
	return withoutRepeats(project, suggestions)
}

// firstScript returns the first of the files that is a shell script, and a command that runs it. The command names the
// shell, since the file may not be executable.
func firstScript(files fs.FS, names ...string) (run, script string) {
	for _, name := range names {
		content, _ := readText(files, name)
		if shell := shebang.FindStringSubmatch(content); shell != nil {
			return shell[1] + " " + name, name
		}
	}
	return "", ""
}

// firstWith returns the first file that matches one of the patterns and contains text, or "" if there is none.
func firstWith(files fs.FS, text string, patterns ...string) string {
	for _, pattern := range patterns {
		matches, _ := fs.Glob(files, pattern)
		for _, file := range matches {
			content, err := readText(files, file)
			if err == nil && strings.Contains(content, text) {
				return file
			}
		}
	}
	return ""
}

// readText decodes a file by its byte order mark, if it has one. In Windows PowerShell, `pip freeze >` writes UTF-16.
func readText(files fs.FS, name string) (string, error) {
	content, err := readFile(files, name)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), content)
	return text, err
}
