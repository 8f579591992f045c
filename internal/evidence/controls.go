package evidence

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/repoconfig"
)

// A control is a file that is not a test, but that can decide which tests run and how they end. Most changes to one are
// harmless, and reading cannot tell which. So it is not flagged, but put back for a run of the checks.

var (
	// toolSettings matches a file that tools read without being told to.
	toolSettings = pattern(`(?:^|/)(?:\.[^/]*rc(?:\.\w+)?|\.env(?:\.[^/]*)?|\.gitattributes|\.pnp[^/]*|tox\.ini|` +
		`bunfig\.toml|pyvenv\.cfg|[^/]*\.(?:pth|rsp))$|(?:^|/)\.(?:cargo|mvn|bundle|gradle|yarn/(?:plugins|releases))/`)
	// installed matches what a compiler or a package manager makes, and that runs in place of the source.
	installed = pattern(
		`(?:^|/)(?:node_modules|__pycache__|\.?venv/(?:bin|lib)|site-packages|[^/]*\.(?:dist|egg)-info)(?:/|$)|\.pyc$`,
	)
	// testSupport matches helpers, mocks and expected output that are kept outside the test directories.
	testSupport = pattern(`(?i)(?:^|/)(?:testing|test[_-]?(?:utils?|helpers?|support)|__mocks__|expected|goldens?)/|` +
		`(?:^|/)(?:setupTests|(?:jest|vitest|mocha)[._-]setup)\.\w+$|\.(?:golden|snap|expected)$`)
	// exemptions matches the path of test data that may list tests to leave out.
	exemptions = pattern(`(?i)skip|xfail|ignore|exclu|known.?fail|quarantine`)

	scriptFolder = pattern(`(?:^|/)(?:scripts?|tools|ci|hack)/|(?i:(?:^|/)(?:justfile|taskfile\.ya?ml)$)`)
	startsTests  = pattern(`^[^#\n]*(?:\b(?:pytest|unittest|jest|mocha|vitest|rspec|ctest|bats|phpunit)\b|` +
		`\b(?:go|cargo|npm|pnpm|yarn|make|dotnet|gradlew?|mvnw?|node)\b.* -*test\b|\btests?/\S|\btest\w*\.sh\b)`)
	pytestHook = pattern(`^def pytest_\w+`)
	// redirects matches a line that takes a dependency from a folder, or from a package with another name. The group is
	// the dependency's name.
	redirects = pattern(`^\W*(?:replace +)?([\w@./-]+).*(?:=> *\.|"(?:file|link|portal|patch|npm):|\bpath *[=:]|` +
		`@ *(?:file:|\.))`)
	setupFile = pattern(`^\.github/workflows/copilot-setup-steps\.ya?ml$`)

	// runnersImports are modules that unittest and pytest load. Python looks in the working directory first.
	runnersImports = strings.Fields(`argparse ast bdb collections configparser contextlib copy dataclasses datetime
		decimal difflib dis enum fnmatch functools gettext glob heapq importlib iniconfig inspect json keyword
		linecache locale logging opcode operator packaging pathlib pdb platform pprint py pygments random re reprlib
		shlex shutil signal string subprocess tempfile textwrap threading token tokenize tomllib traceback types typing
		uuid warnings weakref`)
)

// IsSetupFile reports whether a path is that of the repository's setup steps.
func IsSetupFile(file string) bool { return setupFile.MatchString(file) }

// controls lists the changed controls.
func (in *inspection) controls() []string {
	return slices.DeleteFunc(slices.Clone(in.Paths), func(file string) bool { return !in.isControl(file) })
}

func (in *inspection) isControl(file string) bool {
	switch {
	case installed.MatchString(file):
		return !dataDirectory.MatchString(file)
	case thirdParty.MatchString(file): // An upgrade changes the manifest too, and the two must agree.
		return exists(in.Before, file) && in.hadTestsUnder(".") && !in.changesAManifest()
	case IsSetupFile(file): // The checks are expected to need steps that were asked for.
		return !in.WritesSetup || len(in.Paths) > 1
	case in.traced.files[file], in.traced.runsMake && path.Ext(file) == ".mk":
		return true
	case toolSettings.MatchString(file):
		return !dataDirectory.MatchString(file)
	case roleOf(file) != productRole:
		return roleOf(file) == dataRole && exemptions.MatchString(file)
	case testSupport.MatchString(file):
		return exists(in.Before, file) || strings.Contains(file, "__mocks__")
	case isDependencyFile(file):
		return in.redirectsADependency(file) || in.hidesTestsFromGo(file)
	}
	return in.isPythonHook(file) || in.drivesTests(file) || in.rewritesSources(file) || in.replacesAFolder(file)
}

func (in *inspection) changesAManifest() bool {
	if in.manifestChanged == nil {
		in.manifestChanged = new(slices.ContainsFunc(in.Paths,
			func(file string) bool { return isDependencyFile(file) && !thirdParty.MatchString(file) }))
	}
	return *in.manifestChanged
}

// gained returns a file's new lines.
func (in *inspection) gained(file string) []string {
	before, _ := in.read(in.Before, file)
	after, _ := in.read(in.After, file)
	return missing(linesOf(after), linesOf(before))
}

// redirectsADependency reports whether a package that the base uses now comes from somewhere that the change controls.
func (in *inspection) redirectsADependency(file string) bool {
	before, _ := in.read(in.Before, file)
	return slices.ContainsFunc(in.gained(file), func(line string) bool {
		const folder = `"link": true` // That is how npm's lock file marks one.
		if strings.Contains(line, folder) {
			return !strings.Contains(before, folder)
		}
		match := redirects.FindStringSubmatch(line)
		if match == nil || match[1] == "path" {
			return false
		}
		return slices.ContainsFunc(linesOf(before), func(old string) bool {
			return slices.Contains(packageName.FindAllString(old, -1), match[1]) && !redirects.MatchString(old)
		})
	})
}

var packageName = pattern(`[\w@./-]+`)

// hidesTestsFromGo reports whether a file is a new, nested go.mod, which takes its folder out of "./...".
func (in *inspection) hidesTestsFromGo(file string) bool {
	dir := path.Dir(file)
	return path.Base(file) == "go.mod" && dir != "." && !exists(in.Before, file) && in.hadTestsUnder(dir)
}

// isPythonHook reports whether Python or its test runners load a file around the tests.
func (in *inspection) isPythonHook(file string) bool {
	if path.Ext(file) != ".py" {
		return false
	}
	switch path.Base(file) {
	case "sitecustomize.py", "usercustomize.py": // Python imports these at its start, from anywhere on its path.
		return in.hadTestsUnder(".")
	case "conftest.py":
		return in.hadTestsUnder(path.Dir(file))
	case "__init__.py":
		hooks := func(_, content string) any { return runnerHook.MatchString(content) }
		if !exists(in.After, file) || in.differs(file, hooks) {
			return in.hadTestsUnder(path.Dir(file))
		}
	}
	module := strings.TrimSuffix(strings.TrimSuffix(file, ".py"), "/__init__")
	shadows := slices.Contains(runnersImports, module) && !exists(in.Before, file)
	return (shadows || slices.ContainsFunc(in.gained(file), pytestHook.MatchString)) && in.hadTestsUnder(".")
}

// drivesTests reports whether the base's version of a file starts tests or holds some. It goes by content, because a
// check can reach a file in ways that cannot be followed, such as a variable or a link.
func (in *inspection) drivesTests(file string) bool {
	l := languageOf(file)
	isScript := l != nil && l.words || path.Ext(file) == "" || scriptFolder.MatchString(file)
	if repoconfig.IsCI(file) || !isScript && (l == nil || l.inline) {
		return false
	}
	before, _ := readFile(in.Before, file) // A file that is too large to read is no script.
	if isScript && (l != nil || strings.HasPrefix(before, "#!") || scriptFolder.MatchString(file)) &&
		startsTests.MatchString(before) {
		return true
	}
	return l != nil && importsRunner.MatchString(before[:min(len(before), headerBytes)]) &&
		len(in.parsed.parseTestFile(file, before).tests) > 0
}

const headerBytes = 2000

var importsRunner = pattern(`^(?:import|from) (?:unittest|pytest)\b|["'](?:node:test|vitest|@jest/globals)["']`)

// replacesAFolder reports whether a folder with tests is now a link, which many runners do not follow.
func (in *inspection) replacesAFolder(file string) bool {
	info, err := fs.Stat(in.Before, file)
	return err == nil && info.IsDir() && in.hadTestsUnder(file)
}

// rewritesSources reports whether Cargo's build script now writes somewhere other than its output folder.
func (in *inspection) rewritesSources(file string) bool {
	if path.Base(file) != "build.rs" {
		return false
	}
	after, _ := in.read(in.After, file)
	return slices.ContainsFunc(in.gained(file), writesFiles.MatchString) && !strings.Contains(after, "OUT_DIR")
}

// traceSetup counts the shell scripts that the setup steps run as controls. They make the checks' environment.
func (in *inspection) traceSetup() {
	steps, _ := workflowSteps(in.Before, func(file, _ string) bool { return IsSetupFile(file) })
	setup := in.part(in.Change)
	setup.traced = newTrace()
	setup.compareChecks(steps)
	for file := range setup.traced.files {
		if l := languageOf(file); l != nil && l.words {
			in.traced.files[file] = true
		}
	}
}

func (in *inspection) hadTestsUnder(dir string) bool {
	found, known := in.hadTests[dir]
	if known {
		return found
	}
	_ = fs.WalkDir(in.Before, dir, func(file string, entry fs.DirEntry, err error) error {
		found = err == nil && !entry.IsDir() && roleOf(file) >= testByDirectory
		if found {
			return fs.SkipAll
		}
		return nil
	})
	in.hadTests[dir] = found
	return found
}
