package evidence

import (
	"io/fs"
	"slices"
	"strings"
)

var (
	// These match a command that does nothing but run one target or script.
	onlyMakes      = pattern(`\A(?:make|\$[({]MAKE[)}]) (\w[\w.-]*)\z`)
	onlyRunsScript = pattern(`\A(?:npm|pnpm|yarn|bun)(?: run)? ([\w:.-]+)\z`)
	// changesShell matches a line whose commands cannot be judged one by one.
	changesShell = pattern(`[;|]|\b(?:cd|export|source)\b|\A-`)
	// startsContainer also matches a variable of make, as in $(DOCKER) run.
	startsContainer = pattern(`(?i)\b(?:docker|podman)[)}]?[ -]+(?:run|build|buildx|exec|compose)\b`)
)

// withoutRepeats leaves out each suggestion whose commands another one runs too, as a `make check` that includes the
// tests does. The other is then named "test" if it takes the place of the tests.
func withoutRepeats(project projectScripts, suggestions []Suggestion) []Suggestion {
	for i, repeated := range slices.Backward(slices.Clone(suggestions)) {
		commands := project.commandsOf(repeated.Run, map[string]bool{})
		wider := slices.IndexFunc(suggestions, func(other Suggestion) bool {
			return other.Run != repeated.Run &&
				len(missing(commands, project.commandsOf(other.Run, map[string]bool{}))) == 0
		})
		if len(commands) == 0 || wider < 0 {
			continue
		}
		if suggestions[i].Name == "test" {
			suggestions[wider].Name = "test"
		}
		suggestions = slices.Delete(suggestions, i, i+1)
	}
	return suggestions
}

// projectScripts are the Makefile and the package scripts at the top of a repository.
type projectScripts struct {
	makefile makefile
	node     nodeScripts
}

func readProjectScripts(files fs.FS) projectScripts {
	content, _ := readText(files, firstWith(files, "", makefiles...))
	manifest, _ := readText(files, "package.json")
	return projectScripts{parseMakefile(content), scriptsIn(manifest)}
}

// needsDocker reports whether a line starts a container in the end, which no task can.
func (p projectScripts) needsDocker(line string) bool {
	texts := p.commandsOf(line, map[string]bool{})
	if target := onlyMakes.FindStringSubmatch(line); target != nil {
		_, withVariables := p.makefile.reach(target[1:])
		texts = append(texts, withVariables)
	}
	return slices.ContainsFunc(texts, startsContainer.MatchString)
}

// commandsOf returns what a line runs in the end, behind any targets and scripts. It skips the lines in seen.
func (p projectScripts) commandsOf(line string, seen map[string]bool) (commands []string) {
	line = strings.TrimPrefix(squeeze(line), "@")
	if line == "" || seen[line] {
		return nil
	}
	seen[line] = true
	var parts []string
	target, script := onlyMakes.FindStringSubmatch(line), onlyRunsScript.FindStringSubmatch(line)
	switch {
	case target != nil:
		parts, _ = p.makefile.reach(target[1:])
	case script != nil && p.node[script[1]] != "":
		parts = []string{p.node["pre"+script[1]], p.node[script[1]], p.node["post"+script[1]]}
	case strings.Contains(line, "&&") && !changesShell.MatchString(line):
		parts = strings.Split(line, "&&")
	default:
		return []string{line}
	}
	for _, part := range parts {
		commands = append(commands, p.commandsOf(part, seen)...)
	}
	return commands
}
