package evidence

import (
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/task"
)

// pythonRunners are the modules that a run of tests imports, whichever module it starts with.
var pythonRunners = strings.Fields("unittest doctest pytest _pytest pluggy")

// shadowed flags a new file that the check would use in place of a program, a module or a make target.
func (t tracer) shadowed(file, what string) {
	if t.firstVisit("shadow\x00" + file) {
		t.flag(task.CheckChanged, file, "The check “%s” uses %s, and %s now takes its place.", t.check.Name, what, file)
	}
}

// followPython follows a Python command, and flags a new module that would be imported in place of a test runner.
// Python looks first in the script's directory or, with -m, in the working directory.
func (t tracer) followPython(dir string, words, operands []string, decides bool) {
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
			continue // The base already has a module of that name.
		}
		for _, ending := range []string{".py", ".pyc", "/__init__.py", "/__init__.pyc"} {
			if slices.Contains(t.Paths, module+ending) && exists(t.After, module+ending) {
				t.shadowed(module+ending, "the Python module "+name)
			}
		}
	}
}

// findShadowedProgram flags a changed program in node_modules/.bin, where npm and npx look first.
func (t tracer) findShadowedProgram(dir, program string) {
	if file := path.Join(dir, "node_modules/.bin", program); slices.Contains(t.Paths, file) {
		t.shadowed(file, "the program "+program)
	}
}

// findShadowedTargets flags a file or folder with the name of a make target, which makes make skip that target as up to
// date.
func (t tracer) findShadowedTargets(dir string, before, after makefile, targets []string) {
	for _, target := range after.reachedFrom(targets) {
		file := path.Join(dir, target)
		hasCommands := slices.ContainsFunc(after.recipes[target], func(command string) bool { return command != "" })
		skippedNow := !after.isPhony(target) && exists(t.After, file)
		ranBefore := before.isPhony(target) || !exists(t.Before, file)
		if hasCommands && skippedNow && ranBefore {
			t.shadowed(file, "the make target "+target)
		}
	}
}
