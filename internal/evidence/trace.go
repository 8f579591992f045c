package evidence

import (
	"path"
	"slices"
	"strings"
)

var (
	settingsOption = pattern(`\A--(?:config[\w-]*|rcfile|require|import|env-file|settings|options|rules?)\z`)
	settingsFile   = pattern(`\.(?:ini|toml|cfg|conf|json|ya?ml|xml)\z|\bconfig\b`)

	// To these runners, "test" is a command and not a folder.
	verbTakers = strings.Fields("cargo dotnet mvn mvnw gradle gradlew playwright")

	// runnerLanguages has, for each test runner, an extension of the files that it runs.
	runnerLanguages = map[string]string{
		"go": ".go", "gotestsum": ".go", "pytest": ".py", "unittest": ".py", "tox": ".py", "nox": ".py",
		"node": ".js", "jest": ".js", "mocha": ".js", "vitest": ".js", "playwright": ".js", "cypress": ".js",
		"ava": ".js", "cargo": ".rs", "mvn": ".java", "mvnw": ".java", "gradle": ".java", "gradlew": ".java",
		"rspec": ".rb", "rake": ".rb", "dotnet": ".cs", "bats": ".sh",
	}
)

// trace is what following some checks has found.
type trace struct {
	// files are the scripts, makefiles and settings that the checks use.
	files    map[string]bool
	runsMake bool
	runners  []runner
}

// runner is one command that runs tests. paths are the tests that it names, or else its working directory.
type runner struct {
	language *language
	paths    []string
}

func newTrace() *trace { return &trace{files: map[string]bool{}} }

// runs reports whether some command runs a test file.
func (t *trace) runs(file string) bool {
	return slices.ContainsFunc(t.runners, func(r runner) bool {
		return r.language == languageOf(file) &&
			slices.ContainsFunc(r.paths, func(dir string) bool { return isWithin(file, dir) })
	})
}

func isWithin(file, dir string) bool { return dir == "." || strings.HasPrefix(file+"/", dir+"/") }

// noteRunner records a command, if it runs tests.
func (t tracer) noteRunner(dir string, words, operands []string) {
	program := path.Base(words[0])
	if strings.HasPrefix(program, "python") && len(operands) > 0 {
		program = operands[0]
	}
	extension, isRunner := runnerLanguages[program]
	needsVerb := slices.Contains([]string{"go", "cargo", "dotnet", "node"}, program)
	if !isRunner || needsVerb && !namesTests.MatchString(strings.Join(words, " ")) {
		return
	}
	found := runner{language: languageOf(extension)}
	for _, operand := range operands {
		if operand == "test" && slices.Contains(verbTakers, program) {
			continue
		}
		named := path.Join(dir, strings.TrimSuffix(operand, "..."))
		isTests := testDirectory.MatchString(named+"/") || roleOf(named) >= testByDirectory
		if program == "go" {
			isTests = strings.HasPrefix(operand, "./")
		}
		if isTests && exists(t.Before, named) {
			found.paths = append(found.paths, named)
		}
	}
	if found.paths == nil {
		found.paths = []string{dir}
	}
	t.traced.runners = append(t.traced.runners, found)
}

// settingsIn returns the paths that a command's options give as its settings.
func settingsIn(words []string) (paths []string) {
	for i, word := range words {
		option, value, hasValue := strings.Cut(word, "=")
		if !hasValue && i+1 < len(words) {
			value = words[i+1]
		}
		isSettings := settingsOption.MatchString(option) ||
			slices.Contains([]string{"-c", "-conf"}, option) && settingsFile.MatchString(value) ||
			option == "-f" && words[0] == "make"
		if isSettings && value != "" {
			paths = append(paths, path.Clean(strings.Trim(value, `"'`)))
		}
	}
	return paths
}

// ChangedSettings returns those of the changed paths that a command names as its settings or rules.
func ChangedSettings(command string, changed []string) []string {
	settings := settingsIn(strings.Fields(command))
	return slices.DeleteFunc(slices.Clone(changed), func(file string) bool {
		return !slices.ContainsFunc(settings, func(named string) bool { return named != "." && isWithin(file, named) })
	})
}
