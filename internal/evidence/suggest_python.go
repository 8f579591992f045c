package evidence

import (
	"io/fs"
	"path"
	"strings"

	"github.com/handoff/handoff/internal/task"
)

// pytestStyle matches a test file that unittest would fail on, or would pass without running its tests.
var pytestStyle = pattern(`(?m)^(?:import pytest|from pytest|(?:async )?def test|class Test\w*:)`)

// maxTestFilesRead bounds the search for pytest's style in a large suite.
const maxTestFilesRead = 20

// pythonChecks suggests one command for a Python project's tests, and Ruff if the project configures it.
func pythonChecks(files fs.FS) (suggestions []Suggestion) {
	launcher := pythonLauncher(files)
	run := func(arguments string) string {
		if launcher == "" {
			return "python3 " + arguments
		}
		// As a module, a tool would find the working directory's files before the installed package.
		if tool, isModule := strings.CutPrefix(arguments, "-m "); isModule && !strings.HasPrefix(tool, "unittest") {
			return launcher + " " + tool
		}
		return launcher + " python " + arguments
	}
	if arguments, source := pythonTests(files); source != "" {
		suggestions = append(suggestions, Suggestion{task.Check{Name: "test", Run: run(arguments)}, source})
	}
	if source := firstWith(files, "[tool.ruff", "pyproject.toml"); source != "" {
		suggestions = append(suggestions, Suggestion{task.Check{Name: "lint", Run: run("-m ruff check")}, source})
	}
	return suggestions
}

// pythonLauncher returns the command that runs a program in the project's environment, if a lock file shows one.
func pythonLauncher(files fs.FS) string {
	launchers := map[string]string{
		"uv.lock": "uv run", "poetry.lock": "poetry run", "pdm.lock": "pdm run", "Pipfile.lock": "pipenv run",
	}
	return launchers[firstWith(files, "", "uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock")]
}

// pythonTests returns the arguments with which Python runs the tests, and the file that shows it.
func pythonTests(files fs.FS) (arguments, source string) {
	source = firstWith(files, "", "pytest.ini", "conftest.py")
	if source == "" {
		source = firstWith(files, "pytest",
			"pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "Pipfile", "*requirements*.txt", "requirements/*.txt")
	}
	if source != "" {
		return "-m pytest", source
	}
	if script := firstWith(files, "", "runtests.py", "run_tests.py", "tests/runtests.py"); script != "" {
		return script, script
	}
	if script := firstWith(files, "django", "manage.py"); script != "" {
		return script + " test", script
	}
	for _, glob := range []string{"tests/test*.py", "test/test*.py", "test*.py"} {
		if tests, _ := fs.Glob(files, glob); len(tests) > 0 {
			return runnerFor(files, tests), tests[0]
		}
	}
	return "", ""
}

// runnerFor returns python's arguments for running some test files, which are all in one folder. It picks pytest if one
// of them is written in pytest's style, and otherwise unittest.
func runnerFor(files fs.FS, tests []string) (arguments string) {
	for _, file := range tests[:min(len(tests), maxTestFilesRead)] {
		content, _ := readText(files, file)
		if pytestStyle.MatchString(content) {
			return "-m pytest"
		}
	}
	// By itself, unittest looks only in folders that are packages.
	folder := path.Dir(tests[0])
	if folder == "." || firstWith(files, "", folder+"/__init__.py") != "" {
		return "-m unittest"
	}
	return "-m unittest discover -s " + folder
}
