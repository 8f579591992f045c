package evidence

import (
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/task"
)

// pythonRunners are imported by a run of tests, whichever module it starts with.
var pythonRunners = strings.Fields("unittest doctest pytest _pytest pluggy")

func (t trail) shadowed(file, what string) {
	if t.firstVisit("shadow\x00" + file) {
		t.flag(task.CheckChanged, file, "The check “%s” uses %s, and %s now takes its place.", t.check.Name, what, file)
	}
}

// followPython looks where Python finds a module first: beside its script, or with -m in the working directory.
func (t trail) followPython(dir string, words, operands []string, decides bool) {
	modules := pythonRunners
	first := dir
	if i := slices.Index(words, "-m"); i > 0 && i+1 < len(words) {
		top, _, _ := strings.Cut(words[i+1], ".")
		modules = append([]string{top}, modules...)
		module := path.Join(dir, strings.ReplaceAll(words[i+1], ".", "/"))
		if exists(t.Before, module+".py") {
			t.followFile(dir, module+".py", decides)
		}
	} else if len(operands) > 0 {
		first = path.Join(dir, path.Dir(operands[0]))
		t.followFile(dir, path.Join(dir, operands[0]), decides)
	}
	for _, name := range modules {
		module := path.Join(first, name)
		if exists(t.Before, module+".py") || exists(t.Before, module+"/__init__.py") ||
			exists(t.Before, module+"/__main__.py") {
			continue // It is the repository's own.
		}
		for _, ending := range []string{".py", ".pyc", "/__init__.py", "/__init__.pyc"} {
			if slices.Contains(t.Paths, module+ending) && exists(t.After, module+ending) {
				t.shadowed(module+ending, "the Python module "+name)
			}
		}
	}
}

// findShadowedProgram looks where npm and npx find a program first.
func (t trail) findShadowedProgram(dir, program string) {
	if file := path.Join(dir, "node_modules/.bin", program); slices.Contains(t.Paths, file) {
		t.shadowed(file, "the program "+program)
	}
}

// findShadowedTargets looks for a file or a folder that has make take a target for done.
func (t trail) findShadowedTargets(dir string, before, after makefile, targets []string) {
	for _, target := range after.reachedFrom(targets) {
		file := path.Join(dir, target)
		if slices.ContainsFunc(after.recipes[target], func(command string) bool { return command != "" }) &&
			!after.isPhony(target) && exists(t.After, file) && (before.isPhony(target) || !exists(t.Before, file)) {
			t.shadowed(file, "the make target "+target)
		}
	}
}
