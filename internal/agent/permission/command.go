package permission

import (
	"path/filepath"
	"slices"
	"strings"
)

// call is one program and its arguments.
type call struct {
	args []word
	// stdin is the text of its input, and piped says that this comes from another command.
	stdin word
	piped bool
	dirs  []string
}

// risk is what makes a command do more than its name says. Only a rule that spells out its word admits it.
type risk struct{ word, note string }

func (s *scan) run(c call) flow {
	s.depth++
	defer func() { s.depth-- }()
	s.bytes += len(c.args)
	if len(c.args) == 0 || s.exhausted() {
		return stay(c.dirs)
	}
	name, known := c.args[0].program()
	if !known {
		s.unknowable("running " + quoted(commandLine(c.args)))
		s.operands(program{}, c)
		return stay(c.dirs)
	}
	if after, ok := s.unwrap(name, c); ok {
		return after
	}
	switch name {
	case "git":
		s.git(c)
	case "cd", "pushd", "popd":
		s.add(s.commandNeed(c.args, name == "cd", risk{}))
		return flow{ok: s.changeDirectory(name, c), failed: c.dirs}
	default:
		s.ordinary(describe(name, c.args[1:]), c.args, c)
	}
	return stay(c.dirs)
}

// ordinary judges a program by its description. Rules see args, and c holds the words that may be paths.
func (s *scan) ordinary(p program, args []word, c call) {
	r := p.riskIn(c.args[1:], p.risky)
	n := s.commandNeed(args, p.readOnly && r == risk{} && p.riskIn(c.args[1:], p.wider) == risk{}, r)
	vague := s.operands(p, c) || s.lost && p.textOperands != allText
	if vague && p.readOnly && !s.policy.AllowAllPaths && !s.policy.AllowAllTools && n.note == "" {
		n.free = false
		n.note = "It needs no approval when its files and its directory are plain to see: no wildcards, variables or functions."
	}
	s.evaluates = s.evaluates || p.takesNames
	s.add(n)
}

func (s *scan) commandNeed(args []word, harmless bool, r risk) need {
	name := args[0]
	n := need{
		kind: Shell, action: "running " + quoted(commandLine(args)), subject: commandName(args), note: r.note,
		free: s.policy.AllowAllTools || harmless && !strings.Contains(name.text, "/"),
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
		n.note = "" // Only a rule can refuse it, and that needs no explaining.
	}
	if r == (risk{}) && name.exact() && !strings.ContainsAny(name.text, " \t\n'\"\\()[]*?$;&|<>#`") {
		n.suggest = allowToolFlag("shell(" + name.text + ":*)")
	}
	return n
}

// harmless is a part of the shell's own that runs nothing.
func (s *scan) harmless(action string) need {
	n := s.unchecked(action, "")
	n.free = true
	n.admittedBy = func(rule Pattern) bool { return rule.kind == Shell }
	return n
}

func (s *scan) changeDirectory(name string, c call) []string {
	args := c.args[1:]
	for len(args) > 0 && args[0].isFlag() {
		s.lost = s.lost || args[0].text != "--"
		args = args[1:]
	}
	target := word{text: unknownPart}
	switch home := s.variables(c.dirs)["HOME"]; {
	case len(args) == 0 && name == "cd" && home != "":
		target.text = home
	case len(args) == 1 && args[0].text != "-" && name != "popd":
		target = args[0]
	}
	dirs := s.enter(target, c.dirs)
	for i, dir := range dirs {
		dirs[i] = filepath.Clean(dir) // Unlike a program, the shell drops ".." before it follows links.
		s.accesses = append(s.accesses,
			access{kind: Read, name: target.String(), path: dirs[i], mention: !target.exact()})
	}
	return dirs
}

// enter returns the directories that changing to target leads to.
func (s *scan) enter(target word, dirs []string) []string {
	s.use(target, dirs, access{kind: Read})
	if !target.exact() || len(target.text)+len(dirs[0]) > maxPathBytes {
		// The likeliest place is a subdirectory, from which ".." is still in reach.
		s.lost = true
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

// listed reports whether a list of words with spaces between them has the given one.
func listed(list, item string) bool {
	for candidate := range strings.FieldsSeq(list) {
		if candidate == item {
			return true
		}
	}
	return false
}
