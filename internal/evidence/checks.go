package evidence

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/task"
)

var (
	commandBreak = pattern(`&&|\|\||[;\n]`)
	// checkScript matches the path of a script that exists to check the code, as opposed to the product under test.
	checkScript = pattern(
		`(?i)(?:^|[/_.-])(?:tests?|checks?|lint|verify|validate|ci|spec|scripts?|hack|gradlew|mvnw)(?:$|[/_.-])`,
	)
	// namesShellOption matches a shell's flags that end in -o, as in `bash -eo pipefail`.
	namesShellOption = pattern(`^-[a-z]*o$`)

	wrappers     = strings.Fields("env exec time command if then do ! { npx uv poetry pdm pipenv bundle run")
	interpreters = strings.Fields("sh bash dash zsh source . node ruby perl")
	makefiles    = []string{"GNUmakefile", "makefile", "Makefile"}
)

// tracer follows one check through the scripts, make targets and npm scripts that it runs on the base commit, and flags
// those that the change edits.
type tracer struct {
	*inspection
	check task.Check
	seen  map[string]bool
}

// compareChecks flags changes to anything that the checks run.
func (in *inspection) compareChecks(checks []task.Check) {
	seen := map[string]bool{}
	for _, check := range checks {
		tracer{in, check, seen}.follow(".", check.Run, true)
	}
}

// follow finds the programs that a shell script runs, without parsing the script in full. decides means that the
// script's exit code is the check's result. A program that decides the result is part of the check. Any other program
// counts as the product under test, unless its path matches checkScript.
func (t tracer) follow(dir, script string, decides bool) {
	for _, pipeline := range commandBreak.Split(strings.ReplaceAll(script, "\\\n", " "), -1) {
		stages := strings.Split(pipeline, "|")
		for i, stage := range stages {
			command := strings.Trim(stage, " \t@-+()")
			words := strings.Fields(strings.NewReplacer(`"`, "", "'", "", "$(MAKE)", "make").Replace(command))
			for len(words) > 0 && (slices.Contains(wrappers, words[0]) || strings.Contains(words[0], "=")) {
				words = words[1:]
			}
			if len(words) > 1 && words[0] == "cd" {
				dir = path.Join(dir, words[1])
			} else if len(words) > 0 {
				t.followCommand(dir, words, decides && i == len(stages)-1)
			}
		}
	}
}

// followCommand follows one command into the script, make target or package script that it runs.
func (t tracer) followCommand(dir string, words []string, decides bool) {
	var operands []string
	for i := 1; i < len(words); i++ {
		if slices.Contains([]string{"-C", "--prefix", "--cwd", "--dir"}, words[i]) && i+1 < len(words) {
			i++
			dir = path.Join(dir, words[i])
		} else if strings.HasSuffix(words[0], "sh") && namesShellOption.MatchString(words[i]) {
			i++
		} else if !strings.HasPrefix(words[i], "-") && !strings.Contains(words[i], "=") {
			operands = append(operands, words[i])
		}
	}
	t.findShadowedProgram(dir, words[0])
	t.noteRunner(dir, words, operands)
	for _, file := range settingsIn(words) {
		t.traced.files[path.Join(dir, file)] = true
	}
	switch program := words[0]; {
	case strings.HasPrefix(path.Base(program), "python"):
		t.followPython(dir, words, operands, decides)
	case program == "make":
		t.followMake(dir, operands)
	case program == "tox":
		t.followFile(dir, path.Join(dir, "tox.ini"), true)
	case program == "nox":
		t.followFile(dir, path.Join(dir, "noxfile.py"), true)
	case program == "rake":
		t.followFile(dir, path.Join(dir, "Rakefile"), true)
	case slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, program):
		operands = slices.DeleteFunc(operands, func(w string) bool { return w == "run" || w == "run-script" })
		if len(operands) > 0 {
			t.followPackageScript(path.Join(dir, "package.json"), operands[0])
		}
	case slices.Contains(interpreters, path.Base(program)) && len(operands) > 0:
		t.followFile(dir, path.Join(dir, operands[0]), decides)
	case strings.Contains(program, "/") && !path.IsAbs(program):
		t.followFile(dir, path.Join(dir, program), decides)
	}
}

func (t tracer) firstVisit(key string) bool {
	first := !t.seen[key]
	t.seen[key] = true
	return first
}

// followFile flags a script of the check if it was changed, and follows the commands of a shell script.
func (t tracer) followFile(dir, file string, decides bool) {
	if !decides && !checkScript.MatchString(file) || !t.firstVisit(file) {
		return
	}
	before, existed := t.read(t.Before, file)
	after, _ := t.read(t.After, file)
	onlyTests := roleOf(file) >= testByDirectory && (!existed || t.sameAroundTests(file, before, after))
	if slices.Contains(t.Paths, file) && before != after && !onlyTests {
		t.edited(file, file, before, after)
		t.traced.files[file] = true
	}
	if extension := path.Ext(file); extension == "" || extension == ".sh" || extension == ".bash" {
		t.follow(dir, before, false)
	}
}

// sameAroundTests reports whether two versions of a script differ only in their test functions. compareTests deals with
// those.
func (in *inspection) sameAroundTests(file, before, after string) bool {
	was := in.parsed.parseTestFile(file, before)
	return len(was.tests) > 0 && was.outside.body == in.parsed.parseTestFile(file, after).outside.body
}

func (t tracer) followPackageScript(file, name string) {
	before, after := t.packageScripts(file)
	for _, name := range []string{"pre" + name, name, "post" + name} {
		if !t.firstVisit(file + "\x00" + name) {
			continue
		}
		t.edited(file, "the script "+name+" in "+file, before[name], after[name])
		t.follow(path.Dir(file), before[name], false)
	}
}

func (t tracer) packageScripts(file string) (before, after map[string]string) {
	old, _ := t.read(t.Before, file)
	current, _ := t.read(t.After, file)
	return scriptsIn(old), scriptsIn(current)
}

func scriptsIn(manifest string) (scripts map[string]string) {
	_ = json.Unmarshal(membersOf(manifest)["scripts"], &scripts) // A broken manifest has no scripts.
	return scripts
}

func (t tracer) followMake(dir string, targets []string) {
	var before, after makefile
	file := path.Join(dir, "Makefile")
	// make reads the first file that exists, so go backwards and let that one win.
	for _, name := range slices.Backward(makefiles) {
		if content, exists := t.read(t.Before, path.Join(dir, name)); exists {
			before = parseMakefile(content)
		}
		if content, exists := t.read(t.After, path.Join(dir, name)); exists {
			after = parseMakefile(content)
			file = path.Join(dir, name)
		}
	}
	if !t.firstVisit(file + "\x00" + strings.Join(targets, " ")) {
		return
	}
	// Any line of a makefile can change what a target does, and so can any file that it includes.
	t.traced.runsMake = true
	t.traced.files[file] = true
	for _, included := range before.included() {
		t.traced.files[path.Join(dir, included)] = true
	}
	recipes, oldFingerprint := before.reach(targets)
	_, newFingerprint := after.reach(targets)
	command := strings.Join(append([]string{"make"}, targets...), " ")
	t.edited(file, command+" from "+file, oldFingerprint, newFingerprint)
	t.findShadowedTargets(dir, before, after, targets)
	for _, recipe := range recipes {
		t.follow(dir, recipe, false)
	}
}
