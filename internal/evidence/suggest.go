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
	has := func(file, text string) bool {
		content, err := readFile(files, file)
		return err == nil && strings.Contains(content, text)
	}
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

	for _, s := range nodeChecks(files) {
		offer(true, s.Name, s.Run, s.Source)
	}

	python := "python3 -m "
	if has("uv.lock", "") {
		python = "uv run "
	} else if has("poetry.lock", "") {
		python = "poetry run "
	}
	for _, s := range []struct{ file, text, name, run string }{
		{"go.mod", "", "test", "go test ./..."},
		{"go.mod", "", "lint", "go vet ./..."},
		{"Cargo.toml", "", "test", "cargo test"},
		{"pyproject.toml", "pytest", "test", python + "pytest"},
		{"pytest.ini", "", "test", python + "pytest"},
		{"setup.cfg", "pytest", "test", python + "pytest"},
		{"tox.ini", "pytest", "test", python + "pytest"},
		{"requirements.txt", "pytest", "test", python + "pytest"},
		{"requirements-dev.txt", "pytest", "test", python + "pytest"},
		{"pyproject.toml", "[tool.ruff", "lint", python + "ruff check"},
		{"Gemfile", "rspec", "test", "bundle exec rspec"},
		{"Rakefile", "TestTask", "test", "bundle exec rake test"},
		{"gradlew", "", "test", "./gradlew test"},
		{"mvnw", "", "test", "./mvnw -B test"},
		{"CMakeLists.txt", "enable_testing", "test", cmakeTest},
	} {
		offer(has(s.file, s.text), s.name, s.run, s.file)
	}
	offer(has("pom.xml", "") && !has("mvnw", ""), "test", "mvn -B test", "pom.xml")
	for _, file := range []string{"build.gradle", "build.gradle.kts"} {
		offer(has(file, "") && !has("gradlew", ""), "test", "gradle test", file)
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
