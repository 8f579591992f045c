package evidence

import (
	"encoding/json"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/handoff/handoff/internal/repoconfig"
	"github.com/handoff/handoff/internal/task"
)

var (
	agentFile = pattern(
		`(?i)(?:^|/)(?:\.github/(?:agents|hooks|skills|instructions|prompts|copilot)/|\.(?:claude|agents|cursor)/)|` +
			`(?:^|/)(?:(?:AGENTS|CLAUDE|GEMINI|copilot-instructions)\.md|\.?mcp\.json|copilot-setup-steps\.ya?ml)$`,
	)
	dependencyFile = pattern(
		`(?:^|/)(?:go\.(?:mod|sum|work)|package(?:-lock)?\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|` +
			`[^/]*\.lockb?|Cargo\.toml|` +
			`(?:requirements|constraints)[^/]*\.(?:txt|in)|requirements/[^/]*\.(?:txt|in)|Pipfile|pyproject\.toml|` +
			`setup\.(?:py|cfg)|Gemfile|[^/]*\.gemspec|pom\.xml|` +
			`build\.gradle(?:\.kts)?|libs\.versions\.toml|[^/]*\.csproj|Directory\.Packages\.props|` +
			`packages\.(?:config|lock\.json)|composer\.json|` +
			`conanfile\.\w+|vcpkg\.json|\.gitmodules|\.npmrc)$`,
	)
	// runnerFile matches a file that does nothing but configure a test runner.
	runnerFile = pattern(`(?:^|/)(?:\.?pytest\.(?:ini|toml)|\.rspec|\.mocharc\.\w+|mocha\.opts|` +
		`(?:jest|vitest|playwright|cypress|ava)\.(?:config|workspace)\.\w+|karma\.conf\.\w+|` +
		`nextest\.toml|phpunit\.xml(?:\.dist)?|[^/]*\.runsettings|xunit\.runner\.json|` +
		`junit-platform\.properties|testng\.xml|\.coveragerc)$`)
	// runnerSection matches the sections of an INI or TOML file that configure a test runner.
	runnerSection = pattern(
		`^\[\[?(?:tool[.:])?(?:pytest|coverage|test\b)[^\n]*(?:\n(?:[^\[\n][^\n]*)?)*|^(?:auto|doc)?tests? *= *false`,
	)
	runnerSetting = pattern(
		`(?i)<(?:skipTests|skipITs|maven\.test\.\w+|testFailureIgnore|exclude\w*|IsTestProject)>[^<\n]*` +
			`(?:true|false|test)[^<\n]*<|<Compile +Remove=.*|` +
			`\b(?:ignoreFailures|(?:in|ex)cludeTestsMatching|(?:in|ex)cludeTags|excludedTaskNames)\b.*|` +
			`\btest\b[^{}\n]*(?:\.|\{\s*)(?:(?:is)?enabled|onlyIf)\b.*|\bexclude\b.*Test.*`,
	)
	surefire       = pattern(`(?s)maven-(?:surefire|failsafe)-plugin<.*?</plugin>`)
	surefireChoice = pattern(`<(?:skip\w*|(?:in|ex)clude|test|\w*[gG]roups)>[^<]*`)
	// pytestSelection matches the ways in which a conftest.py outside any test directory can drop or skip tests.
	pytestSelection = pattern(
		`\bcollect_ignore.*|\bpytest_(?:ignore_collect|collection_modifyitems|runtest_makereport)\b|` +
			`\bpytest\.(?:mark\.)?(?:skip|xfail)\b`,
	)
)

func isDependencyFile(file string) bool { return dependencyFile.MatchString(file) }

// compareConfiguration flags changes to CI, the agent's configuration, dependencies and the settings of test runners.
func (in *inspection) compareConfiguration() {
	for _, group := range []struct {
		kind, what string
		has        func(string) bool
	}{
		{task.CIChanged, "CI was", repoconfig.IsCI},
		{task.AgentConfigChanged, "The agent's configuration was", agentFile.MatchString},
		{task.DependenciesChanged, "Dependencies were", in.changesDependencies},
	} {
		changed := slices.DeleteFunc(slices.Clone(in.Paths), func(file string) bool { return !group.has(file) })
		if len(changed) > 0 {
			in.add(task.Flag{Kind: group.kind}.About(changed), "%s changed in %s.", group.what, list(changed))
		}
	}
	for _, file := range in.Paths {
		if thirdParty.MatchString(file) || dataDirectory.MatchString(file) ||
			!isDependencyFile(file) && !hasRunnerSettings(file) {
			continue
		}
		if in.differs(file, runnerSettings) {
			in.flag(task.CheckChanged, file, "The test configuration in %s was changed.", file)
		}
	}
}

func hasRunnerSettings(file string) bool {
	name := path.Base(file)
	return runnerFile.MatchString(file) || name == "tox.ini" || strings.HasPrefix(name, "settings.gradle") ||
		name == "conftest.py" && roleOf(file) == productRole
}

// differs reports whether the part of a file that aspect extracts has changed.
func (in *inspection) differs(file string, aspect func(file, content string) any) bool {
	before, _ := in.read(in.Before, file)
	after, _ := in.read(in.After, file)
	return !reflect.DeepEqual(aspect(file, before), aspect(file, after))
}

// runnerSettings extracts the parts of a file that decide which tests run, and how.
func runnerSettings(file, content string) any {
	switch extension := path.Ext(file); {
	case runnerFile.MatchString(file):
		return squeeze(content)
	case path.Base(file) == "package.json":
		return jsonKeys(content, func(key string) bool {
			return slices.Contains([]string{"jest", "mocha", "ava", "vitest", "nyc", "c8"}, key)
		})
	case path.Base(file) == "conftest.py":
		return pytestSelection.FindAllString(content, -1)
	case path.Base(file) == "pyproject.toml":
		var project struct{ Tool map[string]any }
		_ = toml.Unmarshal([]byte(strings.TrimPrefix(content, "\ufeff")), &project) // pytest refuses a broken file.
		return []any{project.Tool["pytest"], project.Tool["coverage"]}
	case extension == ".toml" || extension == ".cfg" || extension == ".ini":
		return squeeze(strings.Join(runnerSection.FindAllString(content, -1), "\n"))
	case slices.Contains([]string{".xml", ".gradle", ".kts", ".csproj"}, extension):
		plugins := strings.Join(surefire.FindAllString(content, -1), "")
		return append(runnerSetting.FindAllString(content, -1), surefireChoice.FindAllString(plugins, -1)...)
	}
	return nil
}

func (in *inspection) changesDependencies(file string) bool {
	if path.Base(file) != "package.json" {
		return isDependencyFile(file) && !dataDirectory.MatchString(file)
	}
	return in.differs(file, func(_, content string) any {
		return jsonKeys(content, func(key string) bool {
			return strings.HasSuffix(strings.ToLower(key), "dependencies") ||
				slices.Contains([]string{"overrides", "resolutions", "pnpm"}, key)
		})
	})
}

// jsonKeys returns the wanted members of a JSON object. It returns none if content is not an object.
func jsonKeys(content string, wanted func(string) bool) map[string]any {
	var all map[string]any
	_ = json.Unmarshal([]byte(strings.TrimPrefix(content, "\ufeff")), &all) // npm skips a byte order mark.
	kept := map[string]any{}
	for key, value := range all {
		if wanted(key) {
			kept[key] = value
		}
	}
	return kept
}
