package evidence

import (
	"encoding/json"
	"io/fs"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/task"
)

var (
	// neverEnds matches a script that waits for changes even in CI, and the placeholder that `npm init` writes.
	neverEnds = pattern(`--(watch|watchAll|ui)(\s*$|\s+[^f])|\bvitest (watch|dev)\b|no test specified`)
	// rewritesFiles matches a linter that mends what it finds. It passes on code that CI refuses, and the agent that
	// runs it would commit changes to unrelated files.
	rewritesFiles = pattern(`--(fix|write|apply|apply-unsafe)(\s|$)|\bprettier\b[^&|;]* -w\b`)
	calledScript  = pattern(`\b(?:npm|pnpm|yarn|bun)(?: run| run-script)?(?: -s| --silent)? ([\w:.-]+)`)
)

// nodeScripts are the scripts of a package.json, by name.
type nodeScripts map[string]string

// nodeChecks suggests package.json's scripts for tests, linting and types. With no tests, it suggests the build.
func nodeChecks(files fs.FS) (suggestions []Suggestion) {
	manifest, _ := readText(files, "package.json")
	scripts := nodeScripts(scriptsIn(manifest))
	manager := packageManager(files, manifest)
	var covered []string
	offer := func(check string, isUsable func(script string) bool, names ...string) bool {
		i := slices.IndexFunc(names, func(name string) bool { return scripts[name] != "" && isUsable(name) })
		if i < 0 || slices.Contains(covered, names[i]) {
			return false
		}
		covered = scripts.runBy(names[i], covered)
		run := manager + " run " + names[i]
		suggestions = append(suggestions, Suggestion{task.Check{Name: check, Run: run}, "package.json"})
		return true
	}
	if !offer("test", scripts.ends, "test", "test:ci", "test:run", "test:unit") {
		offer("build", scripts.ends, "build")
	}
	offer("lint", scripts.onlyReads, "lint", "lint:check", "lint:ci", "test:lint", "check")
	offer("typecheck", scripts.onlyReads,
		"typecheck", "type-check", "check-types", "check:types", "test:types", "lint:types", "types")
	return suggestions
}

// packageManager returns the one that the manifest names, or else the one whose lock file is there.
func packageManager(files fs.FS, manifest string) string {
	var named string
	_ = json.Unmarshal(membersOf(manifest)["packageManager"], &named) // Most manifests name none.
	named, _, _ = strings.Cut(named, "@")
	if slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, named) {
		return named
	}
	locks := [][2]string{{"bun.lock", "bun"}, {"bun.lockb", "bun"}, {"pnpm-lock.yaml", "pnpm"}, {"yarn.lock", "yarn"}}
	for _, lock := range locks {
		if _, err := fs.Stat(files, lock[0]); err == nil {
			return lock[1]
		}
	}
	return "npm"
}

func (s nodeScripts) ends(name string) bool { return !neverEnds.MatchString(s[name]) }

func (s nodeScripts) onlyReads(name string) bool {
	rewrites := func(script string) bool { return rewritesFiles.MatchString(s[script]) }
	return s.ends(name) && !slices.ContainsFunc(s.runBy(name, nil), rewrites)
}

// runBy adds a script to found, with all the scripts that it runs.
func (s nodeScripts) runBy(name string, found []string) []string {
	if s[name] == "" || slices.Contains(found, name) {
		return found
	}
	found = s.runBy("pre"+name, append(found, name))
	for _, call := range calledScript.FindAllStringSubmatch(s[name], -1) {
		found = s.runBy(call[1], found)
	}
	return s.runBy("post"+name, found)
}
