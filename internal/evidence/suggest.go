package evidence

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/task"
)

var shebang = lazy(`\A#!.*\b(sh|bash)\b`)

const cmakeTest = "cmake -B /tmp/build && cmake --build /tmp/build && ctest --test-dir /tmp/build"

// Suggestion is a check that suits a repository. Source is the file that suggested it.
type Suggestion struct {
	task.Check
	Source string
}

// SuggestChecks suggests checks from the files at the top of a repository. It prefers a Makefile's targets, which show
// how the repository itself runs its tools.
func SuggestChecks(files fs.FS) (suggestions []Suggestion) {
	has := func(file, text string) bool { return firstWith(files, text, file) != "" }
	byMake := map[string]bool{}
	offer := func(applies bool, name, run, source string) {
		if !applies || byMake[name] ||
			slices.ContainsFunc(suggestions, func(s Suggestion) bool { return s.Run == run }) {
			return
		}
		if slices.ContainsFunc(suggestions, func(s Suggestion) bool { return s.Name == name }) {
			name += " (" + source + ")"
		}
		suggestions = append(suggestions, Suggestion{task.Check{Name: name, Run: run}, source})
	}
	for _, file := range makefiles {
		content, _ := readFile(files, file)
		for _, target := range []string{"test", "check", "lint"} {
			_, defined := parseMakefile(content).recipes[target]
			offer(defined, target, "make "+target, file)
			byMake[target] = byMake[target] || defined
		}
	}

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
	scripts := []string{"script/test", "scripts/test", "scripts/test.sh", "tests/run.sh", "test.sh", "check.sh"}
	for _, file := range scripts {
		// Run the script through its shell, since the file may not be executable.
		content, _ := readFile(files, file)
		if shell := shebang().FindStringSubmatch(content); shell != nil {
			offer(true, "test", shell[1]+" "+file, file)
		}
	}
	return suggestions
}

// firstWith returns the first file that matches one of the patterns and contains text, or "" if there is none.
func firstWith(files fs.FS, text string, patterns ...string) string {
	for _, pattern := range patterns {
		matches, _ := fs.Glob(files, pattern)
		for _, file := range matches {
			content, err := readFile(files, file)
			if err == nil && strings.Contains(content, text) {
				return file
			}
		}
	}
	return ""
}
