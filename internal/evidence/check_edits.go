package evidence

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/handoff/handoff/internal/task"
)

var (
	runsMore = pattern(`(?i)test|spec|check|lint|^@?echo\b`)
	// mayHideFailure matches a command that could change what the commands around it do, or ignore a failure.
	mayHideFailure = pattern(`[|;>#` + "`" + `]|&\s*$|^@?[-.](?:[^/]|$)|^(?:-?include|if\w*)\b|^\w+ *[:?+]?=\S*$|` +
		`\b(?:exit|exec|return|trap|set|export|alias|cd|del|rm|mv|cp|ln|sed|git|touch|patch|true)\b|\(\) *\{|` +
		`(?i:skip|ignore|exclude|deselect|update)`)
	plainOperand = pattern(`^\w[\w./*:-]*$|^\./[\w./*-]+$`)
	onlyLints    = pattern(`(?i)lint|\bvet\b|fmt|format|ruff|clippy|prettier|mypy|typecheck|\btsc\b|rubocop|\bbuild\b`)
	namesTests   = pattern(`(?i)test|spec|gradle|mvn`)
)

// edited flags a change to the commands of a check, and quotes it. before and after hold one command on each line.
func (t tracer) edited(file, what, before, after string) {
	old := commandsOf(before)
	current := commandsOf(after)
	gone := missing(old, current)
	gained := missing(current, old)
	if slices.Equal(old, current) {
		return
	}
	kind := task.CheckChanged
	if onlyRunsMore(old, current) {
		kind = task.CheckExtended
		t.extended = append(t.extended, file)
	}
	t.flag(kind, file, "The check “%s” runs %s, which %s.", t.check.Name, what, edit(gone, gained))
}

// commandsOf splits a script into its lines, and its lines at each "&&". It leaves out comments.
func commandsOf(script string) (commands []string) {
	for i, line := range linesOf(strings.NewReplacer("\\\n", " ", "&&", "\n").Replace(script)) {
		line = squeeze(line)
		if !strings.HasPrefix(line, "#") || i == 0 && strings.HasPrefix(line, "#!") {
			commands = append(commands, line)
		}
	}
	return commands
}

// onlyRunsMore reports whether every old command is still there, in order, and all that is new is more tests to run.
func onlyRunsMore(old, current []string) bool {
	for _, command := range current {
		switch {
		case len(old) > 0 && (command == old[0] || gainedOperands(old[0], command)):
			old = old[1:]
		case !runsMore.MatchString(command) || mayHideFailure.MatchString(command):
			return false
		case len(old) == 0 && strings.HasPrefix(command, "echo"): // A script's last command gives its exit code.
			return false
		}
	}
	return len(old) == 0
}

// gainedOperands reports whether a command that named some tests now names more.
func gainedOperands(before, after string) bool {
	old := strings.Fields(before)
	current := strings.Fields(after)
	namesATest := func(word string) bool { return plainOperand.MatchString(word) && namesTests.MatchString(word) }
	// A runner that is given no test runs them all, so its first operand narrows it.
	hadOne := len(old) > 1 && slices.ContainsFunc(old[1:], func(word string) bool {
		return namesATest(word) && strings.ContainsAny(word, "/._")
	})
	return hadOne && isSubsequence(old, current) && old[0] == current[0] &&
		!slices.ContainsFunc(missing(current, old), func(word string) bool { return !namesATest(word) })
}

// edit says which commands went and came.
func edit(gone, gained []string) string {
	quoted := func(commands []string) string {
		var each []string
		for _, command := range commands {
			each = append(each, "“"+command+"”")
		}
		return list(each)
	}
	switch {
	case len(gone) > 0 && len(gained) > 0:
		gone, gained = fromDifference(gone, gained), fromDifference(gained, gone)
		return fmt.Sprintf("now has %s in place of %s", quoted(gained), quoted(gone))
	case len(gone) > 0:
		return "no longer has " + quoted(gone)
	case len(gained) > 0:
		return "now also has " + quoted(gained)
	}
	return "now has its lines in another order"
}

// fromDifference drops the start of each long command that one of the others shares, so that a quote of limited length
// shows where they differ.
func fromDifference(commands, others []string) (shortened []string) {
	const context = 40
	for _, command := range commands {
		shared := 0
		for _, other := range others {
			n := 0
			for n < min(len(command), len(other)) && command[n] == other[n] {
				n++
			}
			shared = max(shared, n)
		}
		if shared > 2*context {
			command = "…" + strings.ToValidUTF8(command[shared-context:], "")
		}
		shortened = append(shortened, command)
	}
	return shortened
}

// MayRunTests reports whether a check may be more than a linter or a build.
func MayRunTests(check task.Check) bool {
	return namesTests.MatchString(check.Name+" "+check.Run) || !onlyLints.MatchString(check.Run) ||
		len(commandsOf(check.Run)) > 1
}

// workflowChecks returns the commands of the workflows that GitHub runs on a push or a pull request. It also returns
// the workflows' paths.
func workflowChecks(files fs.FS) (checks []task.Check, paths []string) {
	return workflowSteps(files, func(file, triggers string) bool {
		return !agentFile.MatchString(file) &&
			(strings.Contains(triggers, "push") || strings.Contains(triggers, "pull_request"))
	})
}

// workflowSteps returns the commands of the wanted workflows, and their paths.
func workflowSteps(files fs.FS, wanted func(file, triggers string) bool) (checks []task.Check, paths []string) {
	all, _ := fs.Glob(files, ".github/workflows/*.y*ml")
	for _, file := range all {
		var workflow struct {
			On   any
			Jobs map[string]struct {
				Steps []struct {
					Run string
					Dir string `yaml:"working-directory"`
				}
			}
		}
		content, _ := readFile(files, file)
		_ = yaml.Unmarshal([]byte(content), &workflow) // GitHub does not run a broken workflow.
		if !wanted(file, fmt.Sprint(workflow.On)) {
			continue
		}
		paths = append(paths, file)
		for name, job := range workflow.Jobs {
			for _, step := range job.Steps {
				checks = append(checks, task.Check{Name: name, Run: "cd ./" + step.Dir + "\n" + step.Run})
			}
		}
	}
	slices.SortStableFunc(checks, func(a, b task.Check) int { return strings.Compare(a.Name, b.Name) })
	return checks, paths
}
