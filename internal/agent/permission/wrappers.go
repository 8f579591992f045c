package permission

import (
	"slices"
	"strings"
)

// wrapper describes a program that runs the command given after its own arguments.
type wrapper struct {
	// valued lists the options that take a value.
	valued string
	// operands is how many operands come between the options and the command.
	operands int
	// transparent means that the wrapper grants nothing extra, so only the inner command needs approval.
	transparent bool
}

func describeWrapper(name string) (wrapper, bool) {
	switch name {
	case "command", "builtin", "nohup":
		return wrapper{transparent: true}, true
	case "timeout":
		return wrapper{valued: "-s --signal -k --kill-after", operands: 1, transparent: true}, true
	case "nice":
		return wrapper{valued: "-n --adjustment", transparent: true}, true
	case "stdbuf":
		return wrapper{valued: "-i -o -e --input --output --error", transparent: true}, true
	case "env":
		return wrapper{valued: "-u --unset -C --chdir -S --split-string -a --argv0", transparent: true}, true
	case "sudo", "doas":
		return wrapper{valued: "-u --user -g --group -C -D --chdir -h --host -p --prompt -R -r -t -T -U"}, true
	case "xargs":
		return wrapper{
			valued: "-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s --max-chars " +
				"--process-slot-var",
		}, true
	case "exec":
		return wrapper{valued: "-a"}, true
	case "time":
		return wrapper{valued: "-f --format -o --output"}, true
	case "ionice":
		return wrapper{valued: "-c --class -n --classdata"}, true
	case "strace", "ltrace":
		return wrapper{valued: "-e -o -p -s -u -E -P"}, true
	case "flock", "taskset", "chrt", "chroot":
		return wrapper{valued: "-w --timeout -E", operands: 1}, true
	case "setsid", "busybox", "unbuffer", "unshare":
		return wrapper{}, true
	}
	return wrapper{}, false
}

// unwrap scans a command that runs other commands, such as env or sh -c. It reports false if the call must still be
// scanned as an ordinary program.
func (s *scan) unwrap(name string, c call) (dirsAfter, bool) {
	if w, ok := describeWrapper(name); ok {
		return s.wrapped(name, w, c), true
	}
	args := c.args[1:]
	after := sameDirs(c.dirs)
	var scripts []word
	switch name {
	case "find":
		s.find(c)
		return after, true
	case "sh", "bash", "dash", "zsh", "ksh", "ash", "fish":
		s.shell(c)
	case "source", ".":
		if _, files := splitOptions(args, ""); len(files) > 0 && isUnseenScript(files[0]) {
			s.script(inputOf(files[0], c), c.dirs)
		}
		return after, false
	case "eval":
		_, words := splitOptions(args, "")
		after = s.script(joinWords(words), c.dirs)
	case "watch":
		_, words := splitOptions(args, "-n --interval")
		scripts = []word{joinWords(words)}
	case "trap":
		if _, words := splitOptions(args, ""); len(words) > 1 && words[0].text != "-" {
			scripts = words[:1]
		}
	case "su", "runuser", "script":
		scripts = valuesOf(args, "-c --command")
		if len(scripts) == 0 {
			scripts = []word{anyWords}
		}
	case "alias", "parallel", "hash", "enable":
		if name != "hash" || hasFlag(args, "-p") {
			s.unknowable("running " + quoted(commandLine(c.args)))
		}
	default:
		return after, false
	}
	s.add(s.commandNeed(c.args, false, risk{}))
	for _, script := range scripts {
		s.script(script, c.dirs)
	}
	return after, true
}

// wrapped scans a wrapper's own arguments, and then the command that it runs.
func (s *scan) wrapped(name string, w wrapper, c call) dirsAfter {
	options, rest := splitOptions(c.args[1:], w.valued)
	rest = rest[min(w.operands, len(rest)):]
	if listed("env sudo", name) {
		for ; len(rest) > 0 && (strings.Contains(rest[0].head(), "=") || rest[0].text == "-"); rest = rest[1:] {
			s.assignText(rest[0], c.dirs)
		}
	}
	own := c.args[:len(c.args)-len(rest)]
	inner := call{args: rest, stdin: c.stdin, piped: c.piped, dirs: c.dirs}
	switch {
	case slices.ContainsFunc(own, func(w word) bool { return w.splits || w.glob || w.isFlag() && w.couldHideFlag() }),
		name == "env" && hasFlag(options, "-S --split-string"),
		listed("sudo doas", name) && hasFlag(options, "-s -i --shell --login") && len(rest) == 0:
		s.unknowable("running " + quoted(commandLine(c.args)))
	case name == "command" && hasFlag(options, "-v -V"):
		s.add(s.commandNeed(c.args, true, risk{}))
		return sameDirs(c.dirs)
	case name == "flock" && len(rest) > 1 && listed("-c --command", rest[0].text):
		s.script(rest[1], c.dirs)
		inner.args = nil
	case name == "xargs":
		inner.args = fedByXargs(options, rest)
		inner.stdin = anyWords
		for _, file := range valuesOf(options, "-a --arg-file") {
			s.use(file, c.dirs, access{kind: Read, certain: true})
		}
	case listed("env sudo", name):
		for _, dir := range valuesOf(options, "-C -D --chdir") {
			inner.dirs = s.enter(dir, inner.dirs)
		}
	}
	n := s.commandNeed(c.args, w.transparent && len(rest) > 0, risk{})
	if w.transparent && len(rest) > 0 && !strings.Contains(c.args[0].text, "/") {
		// Any shell rule admits the wrapper, because the inner command is checked separately.
		n.admittedBy = func(rule Pattern) bool { return rule.kind == Shell }
	}
	s.add(n)
	after := s.run(inner)
	if listed("command builtin", name) { // Only these run the command in the same shell, where a cd lasts.
		return after
	}
	return sameDirs(c.dirs)
}

// fedByXargs returns the command that xargs runs, with unknown words wherever xargs inserts its input.
func fedByXargs(options, command []word) []word {
	if len(command) == 0 {
		return nil
	}
	if !hasFlag(options, "-I -i --replace") {
		return append(slices.Clip(command), anyWords)
	}
	for _, placeholder := range append(valuesOf(options, "-I -i --replace"), word{text: "{}"}) {
		if !placeholder.exact() {
			return []word{anyWords}
		}
		command = withUnknown(command, placeholder.text, unknownPart)
	}
	return command
}

func withUnknown(args []word, placeholder, unknown string) []word {
	args = slices.Clone(args)
	for i := range args {
		if placeholder != "" {
			args[i].text = strings.ReplaceAll(args[i].text, placeholder, unknown)
		}
	}
	return args
}

// shell scans a call of sh, bash or a similar shell. An inline script is scanned too. A script file is
// treated like any unknown program.
func (s *scan) shell(c call) {
	args := slices.Clone(c.args[1:])
	for i := range args { // Rewrite options such as +x as -x, so that splitOptions skips them too.
		isOption := args[i].isFlag() || strings.HasPrefix(args[i].text, "+")
		isValueOfO := i > 0 && strings.HasSuffix(strings.ToLower(args[i-1].text), "o")
		if !isOption && !isValueOfO {
			break
		}
		if rest, ok := strings.CutPrefix(args[i].text, "+"); ok {
			args[i].text = "-" + rest
		}
	}
	options, operands := splitOptions(args, "-o -O --rcfile --init-file")
	if len(operands) > 0 && operands[0].text == "-" {
		operands = operands[1:]
	}
	switch {
	case slices.ContainsFunc(options, func(w word) bool { return !w.exact() }):
		s.script(anyWords, c.dirs)
	case hasFlag(options, "-c") && len(operands) > 0:
		s.script(operands[0], c.dirs)
		s.operands(program{}, call{args: operands, dirs: c.dirs})
	case hasFlag(options, "--version --help"):
	case len(operands) == 0 || hasFlag(options, "-s"):
		s.script(c.stdin, c.dirs)
	case isUnseenScript(operands[0]):
		s.script(inputOf(operands[0], c), c.dirs)
	default:
		s.use(operands[0], c.dirs, access{kind: Read, certain: true})
		s.operands(program{}, call{args: operands, dirs: c.dirs})
	}
}

// isUnseenScript reports whether a script may come from a stream, rather than from a file that someone
// could have reviewed.
func isUnseenScript(file word) bool {
	_, named := file.program()
	return !named || strings.Contains(file.text, "/dev/") || strings.Contains(file.text, "/proc/")
}

func inputOf(file word, c call) word {
	if file.text == "/dev/stdin" {
		return c.stdin
	}
	return anyWords
}
