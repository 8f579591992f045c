package evidence

import (
	"slices"
	"strings"
)

var (
	makeVariable   = pattern(`^(?:export +|override +)?([\w.-]+)\s*[:?+!]*=`)
	makeRule       = pattern(`^([^\s:#=][^:#=]*)::?(.*)`)
	makeReference  = pattern(`\$[({]([\w.-]+)`)
	makeDirectives = pattern(`^-?(?:include|ifn?eq|ifn?def)\b`)
)

// makefile is a Makefile's rules and variables, unexpanded.
type makefile struct {
	first          string
	needs, recipes map[string][]string
	variables      map[string][]string
	directives     []string
}

func parseMakefile(content string) makefile {
	m := makefile{needs: map[string][]string{}, recipes: map[string][]string{}, variables: map[string][]string{}}
	var targets []string
	for line := range strings.Lines(strings.ReplaceAll(strings.ReplaceAll(content, "\r\n", "\n"), "\\\n", " ")) {
		if strings.HasPrefix(line, "\t") {
			for _, target := range targets {
				m.recipes[target] = append(m.recipes[target], squeeze(line))
			}
		} else if variable := makeVariable.FindStringSubmatch(line); variable != nil {
			m.variables[variable[1]] = append(m.variables[variable[1]], squeeze(line))
			if strings.HasPrefix(line, "export") { // Every command sees an exported variable.
				m.directives = append(m.directives, squeeze(line))
			}
		} else if makeDirectives.MatchString(line) {
			m.directives = append(m.directives, squeeze(line))
		} else if rule := makeRule.FindStringSubmatch(line); rule != nil {
			rest, _, _ := strings.Cut(rule[2], "#")
			needs, recipe, _ := strings.Cut(rest, ";")
			targets = strings.Fields(rule[1])
			for _, target := range targets {
				m.needs[target] = append(m.needs[target], strings.Fields(needs)...)
				m.recipes[target] = append(m.recipes[target], squeeze(recipe))
				if m.first == "" && !strings.HasPrefix(target, ".") {
					m.first = target
				}
			}
		}
	}
	return m
}

func (m makefile) included() (files []string) {
	for _, directive := range m.directives {
		if words := strings.Fields(directive); strings.HasSuffix(words[0], "include") {
			files = append(files, words[1:]...)
		}
	}
	return files
}

func (m makefile) isPhony(target string) bool { return slices.Contains(m.needs[".PHONY"], target) }

// reachedFrom returns the targets and all their prerequisites, each once.
func (m makefile) reachedFrom(targets []string) (reached []string) {
	targets = slices.Clone(targets)
	if len(targets) == 0 {
		targets = []string{m.first}
	}
	seen := map[string]bool{}
	for i := 0; i < len(targets); i++ {
		if target := targets[i]; !seen[target] {
			seen[target] = true
			reached = append(reached, target)
			targets = append(targets, m.needs[target]...)
		}
	}
	return reached
}

// reach returns the commands that making the targets runs. It also returns a fingerprint: a text that changes if those
// commands change, or any variable or directive that could affect them.
func (m makefile) reach(targets []string) (commands []string, fingerprint string) {
	parts := slices.Clone(m.directives)
	for _, special := range []string{".IGNORE", ".ONESHELL"} {
		if _, isSet := m.recipes[special]; isSet {
			parts = append(parts, squeeze(special+": "+strings.Join(m.needs[special], " ")))
		}
	}
	seen := map[string]bool{}
	for _, target := range m.reachedFrom(targets) {
		commands = append(commands, m.recipes[target]...)
	}
	commands = slices.DeleteFunc(commands, func(command string) bool { return command == "" })
	parts = append(parts, commands...)
	parts = append(parts, "$(SHELL) $(.SHELLFLAGS) $(MAKEFLAGS) $(.DEFAULT_GOAL)")
	for i := 0; i < len(parts); i++ {
		for _, reference := range makeReference.FindAllStringSubmatch(parts[i], -1) {
			if name := reference[1]; !seen[name] {
				seen[name] = true
				parts = append(parts, m.variables[name]...)
			}
		}
	}
	return commands, strings.Join(parts, "\n")
}
