package permission

import (
	"path/filepath"
	"slices"
	"strings"
)

// call is one program and its arguments.
type call struct {
	args []word
	// stdin is the text of the command's input, as far as it is known. piped means that the input comes
	// from another command.
	stdin word
	piped bool
	dirs  []string
}

// risk is an argument that makes a command do more than its name suggests. An allow rule covers the command only if the
// rule includes that word. note explains this to the model.
type risk struct{ word, note string }

// run scans one simple command, and returns the directories that the shell may be in afterwards.
func (s *scan) run(c call) dirsAfter {
	s.depth++
	defer func() { s.depth-- }()
	s.bytes += len(c.args)
	if len(c.args) == 0 || s.exhausted() {
		return sameDirs(c.dirs)
	}
	name, known := c.args[0].program()
	if !known {
		s.unknowable("running " + quoted(commandLine(c.args)))
		s.operands(program{}, c)
		return sameDirs(c.dirs)
	}
	if after, ok := s.unwrap(name, c); ok {
		return after
	}
	switch name {
	case "git":
		s.git(c)
	case "cd", "pushd", "popd":
		s.add(s.commandNeed(c.args, name == "cd", risk{}))
		return dirsAfter{ok: s.changeDirectory(name, c), failed: c.dirs}
	default:
		s.ordinary(describe(name, c.args[1:]), c.args, c)
	}
	return sameDirs(c.dirs)
}

// ordinary records the needs of a program that runs no other command. Rules are matched against args, and c
// has the words that may be paths.
func (s *scan) ordinary(p program, args []word, c call) {
	r := p.riskIn(c.args[1:], p.risky)
	harmless := p.readOnly && r == risk{} && p.riskIn(c.args[1:], p.wider) == risk{}
	n := s.commandNeed(args, harmless, r)
	unknownFiles := s.operands(p, c) || s.dirUnknown && p.textOperands != allText
	if unknownFiles && p.readOnly && !s.policy.AllowAllPaths && !s.policy.AllowAllTools && n.note == "" {
		n.preapproved = false
		n.note = "It needs no approval when its files and its directory are plain to see: no wildcards, " +
			"variables or functions."
	}
	s.evaluates = s.evaluates || p.takesNames
	s.add(n)
}

// commandNeed returns the need to run a command. A harmless command needs no approval, unless it is run by a path.
func (s *scan) commandNeed(args []word, harmless bool, r risk) need {
	name := args[0]
	n := need{
		kind: Shell, action: "running " + quoted(commandLine(args)), subject: commandName(args), note: r.note,
		preapproved: s.policy.AllowAllTools || harmless && !strings.Contains(name.text, "/"),
		restrictedBy: func(rule Pattern) bool {
			return rule.coversAll(Shell) || rule.kind == Shell && couldMatch(rule.words, args)
		},
		admittedBy: func(rule Pattern) bool {
			return rule.coversAll(Shell) || rule.kind == Shell && surelyMatches(rule, args) &&
				(r == risk{} || slices.Contains(rule.words, r.word))
		},
		suggest: allowToolFlag(Shell),
	}
	if s.policy.AllowAllTools {
		// With all tools allowed only a deny or ask rule can refuse the command, and the note would not explain that.
		n.note = ""
	}
	if r == (risk{}) && name.exact() && !strings.ContainsAny(name.text, " \t\n'\"\\()[]*?$;&|<>#`") {
		n.suggest = allowToolFlag("shell(" + name.text + ":*)")
	}
	return n
}

// harmless returns the need for shell syntax that runs no program, such as a plain assignment. It needs no approval.
func (s *scan) harmless(action string) need {
	n := s.unchecked(action, "")
	n.preapproved = true
	n.admittedBy = func(rule Pattern) bool { return rule.kind == Shell }
	return n
}

// changeDirectory scans cd, pushd or popd, and returns the directories that it may lead to.
func (s *scan) changeDirectory(name string, c call) []string {
	args := c.args[1:]
	for len(args) > 0 && args[0].isFlag() {
		s.dirUnknown = s.dirUnknown || args[0].text != "--"
		args = args[1:]
	}
	target := word{text: unknownPart}
	home := s.variables(c.dirs)["HOME"]
	switch {
	case len(args) == 0 && name == "cd" && home != "":
		target.text = home
	case len(args) == 1 && args[0].text != "-" && name != "popd":
		target = args[0]
	}
	dirs := s.enter(target, c.dirs)
	for i, dir := range dirs {
		dirs[i] = filepath.Clean(dir) // Unlike a program, the shell drops ".." before it follows links.
		s.accesses = append(s.accesses,
			access{kind: Read, name: target.String(), path: dirs[i], maybeText: !target.exact()})
	}
	return dirs
}

// enter returns the directories that the shell may be in after changing from one of dirs to target.
func (s *scan) enter(target word, dirs []string) []string {
	s.use(target, dirs, access{kind: Read})
	if !target.exact() || len(target.text)+len(dirs[0]) > maxPathBytes {
		// The target is unknown. Assume a subdirectory, the likeliest case, so that ".." from there is still allowed.
		s.dirUnknown = true
		target.text = "…"
	}
	entered := make([]string, len(dirs))
	for i, dir := range dirs {
		entered[i] = under(dir, target.text)
	}
	return s.union(nil, entered)
}

func commandLine(args []word) string {
	var line strings.Builder
	for _, arg := range args[:min(len(args), 40)] {
		line.WriteString(arg.String() + " ")
	}
	return line.String()
}

// listed reports whether a space-separated list contains item.
func listed(list, item string) bool {
	for candidate := range strings.FieldsSeq(list) {
		if candidate == item {
			return true
		}
	}
	return false
}
