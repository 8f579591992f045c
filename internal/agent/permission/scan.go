package permission

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxCommandBytes is the longest command that is scanned. Linux passes no longer argument to a shell anyway.
	maxCommandBytes = 128 << 10
	// maxScanBytes limits the total work. A command's text counts again for each wrapper or inner script
	// that it passes through.
	maxScanBytes = 8 * maxCommandBytes
	maxDepth     = 200
	maxParts     = 10000
	maxDirs      = 8
)

// scan walks one shell command, and collects what it needs permission for and which paths it accesses.
type scan struct {
	policy   *Policy
	needs    []need
	accesses []access
	// Once depth or bytes passes its limit, tooComplex is set and scanning stops.
	depth, bytes int
	tooComplex   bool
	// pipedInto is the latest command to the right of a pipe.
	pipedInto syntax.Command
	// dirUnknown means that the command may have changed to a directory that the scan cannot determine.
	dirUnknown bool
	// reassigned means that HOME or PWD may no longer be what they were.
	reassigned bool
	// evaluates means that the command evaluates text as a number or a name. quotesSubstitution means that it has a
	// quoted substitution such as 'a[$(cmd)]'. If both hold, bash may run that substitution.
	evaluates, quotesSubstitution bool
}

// dirsAfter lists the directories that the shell may be in after a command succeeds, and after it fails.
type dirsAfter struct{ ok, failed []string }

func sameDirs(dirs []string) dirsAfter { return dirsAfter{dirs, dirs} }

func (p *Policy) scanCommand(command string) ([]need, []access) {
	s := &scan{policy: p}
	if strings.Contains(command, unknownPart) {
		s.unreadable("It contains a NUL byte.")
	} else {
		s.script(word{text: command}, []string{p.absolute(".")})
	}
	if s.evaluates && s.quotesSubstitution {
		s.unknowable("arithmetic on text that holds a command")
	}
	if s.tooComplex {
		s.unreadable("It is too long or too deeply nested; split it up.")
	}
	return s.needs, s.accesses
}

func (s *scan) add(n need) { s.needs = append(s.needs, n) }

// exhausted reports whether the command has passed one of the limits on scanning.
func (s *scan) exhausted() bool {
	s.tooComplex = s.tooComplex || s.depth > maxDepth || s.bytes > maxScanBytes ||
		len(s.needs)+len(s.accesses) > maxParts
	return s.tooComplex
}

// unchecked returns a need that only the bare rule "shell" allows or restricts.
func (s *scan) unchecked(action, note string) need {
	return need{
		kind: Shell, action: action, note: note, preapproved: s.policy.AllowAllTools, suggest: allowToolFlag(Shell),
		restrictedBy: func(rule Pattern) bool { return rule.coversAll(Shell) },
		admittedBy:   func(rule Pattern) bool { return rule.coversAll(Shell) },
	}
}

// unknowable records something that could run any command, so every deny and ask rule applies to it.
func (s *scan) unknowable(action string) {
	n := s.unchecked(action, "What it runs cannot be known in advance; write the commands out.")
	n.restrictedBy = func(rule Pattern) bool { return rule.kind != MCP }
	s.add(n)
}

// unreadable records text that could not be parsed. No allow rule covers it, because bash may still run part of it,
// with paths and URLs that were never checked.
func (s *scan) unreadable(note string) {
	s.add(need{
		kind: Shell, action: "a command that cannot be checked", note: note, preapproved: s.policy.allowsAll(),
		restrictedBy: func(rule Pattern) bool { return rule.kind != MCP },
		admittedBy:   func(Pattern) bool { return false },
	})
}

// script scans shell source: the whole command, or a string that some part of it hands to a shell.
func (s *scan) script(source word, dirs []string) dirsAfter {
	if !source.exact() {
		s.unknowable("running the script " + quoted(source.String()))
		return sameDirs(dirs)
	}
	s.bytes += len(source.text)
	s.tooComplex = s.tooComplex || len(source.text) > maxCommandBytes || nestsTooDeeply(source.text)
	if s.exhausted() {
		return sameDirs(dirs)
	}
	file, fault := parse(source.text)
	if fault != "" {
		s.unreadable(fault)
		return sameDirs(dirs)
	}
	return s.list(file.Stmts, dirs)
}

func (s *scan) list(statements []*syntax.Stmt, dirs []string) dirsAfter {
	after := sameDirs(dirs)
	for _, statement := range statements {
		after = s.statement(statement, s.union(after.ok, after.failed))
	}
	return after
}

func (s *scan) statement(statement *syntax.Stmt, dirs []string) dirsAfter {
	s.depth++
	defer func() { s.depth-- }()
	if s.exhausted() {
		return sameDirs(dirs)
	}
	after := s.command(statement.Cmd, s.redirections(statement.Redirs, dirs), dirs)
	if len(statement.Redirs) > 0 { // If a redirection fails, the command does not run and the directory is unchanged.
		after.failed = s.union(after.failed, dirs)
	}
	switch {
	case statement.Background:
		return sameDirs(dirs)
	case statement.Negated:
		return dirsAfter{ok: after.failed, failed: after.ok}
	}
	return after
}

func (s *scan) command(command syntax.Command, stdin word, dirs []string) dirsAfter {
	switch command := command.(type) {
	case nil:
		s.add(s.harmless("a redirection"))
	case *syntax.CallExpr:
		s.expansions(command, dirs)
		if args := s.words(dirs, command.Args...); len(args) > 0 {
			return s.run(call{args: args, stdin: stdin, piped: command == s.pipedInto, dirs: dirs})
		}
	case *syntax.BinaryCmd:
		return s.pair(command, dirs)
	case *syntax.Block:
		return s.list(command.Stmts, dirs)
	case *syntax.Subshell:
		s.list(command.Stmts, dirs)
	case *syntax.FuncDecl:
		s.dirUnknown = true // A function can be called from any directory, and can even redefine cd.
		return sameDirs(s.expansions(command, dirs))
	case *syntax.ForClause, *syntax.WhileClause:
		after := s.expansions(command, dirs)
		s.dirUnknown = s.dirUnknown || len(after) > len(dirs) // The body may change directory any number of times.
		return sameDirs(after)
	default:
		return sameDirs(s.expansions(command, dirs))
	}
	return sameDirs(dirs)
}

// pair scans two commands that are joined by &&, || or a pipe.
func (s *scan) pair(command *syntax.BinaryCmd, dirs []string) dirsAfter {
	first := s.statement(command.X, dirs)
	switch command.Op {
	case syntax.AndStmt:
		second := s.statement(command.Y, first.ok)
		return dirsAfter{ok: second.ok, failed: s.union(first.failed, second.failed)}
	case syntax.OrStmt:
		second := s.statement(command.Y, first.failed)
		if call, ok := command.Y.Cmd.(*syntax.CallExpr); ok && len(command.Y.Redirs) == 0 && isExit(call) {
			return sameDirs(first.ok)
		}
		return dirsAfter{ok: s.union(first.ok, second.ok), failed: second.failed}
	}
	s.pipedInto = command.Y.Cmd
	s.statement(command.Y, dirs)
	return sameDirs(dirs)
}

func isExit(call *syntax.CallExpr) bool {
	return len(call.Args) > 0 && call.Args[0].Lit() == "exit" &&
		(len(call.Args) == 1 || len(call.Args) == 2 && listed("0 1 2", call.Args[1].Lit()))
}

// union merges two lists of directories. Past maxDirs, it marks the directory as unknown.
func (s *scan) union(a, b []string) []string {
	all := slices.Clip(a)
	for _, dir := range b {
		if !slices.Contains(all, dir) {
			all = append(all, dir)
		}
	}
	s.dirUnknown = s.dirUnknown || len(all) > maxDirs
	return all[:min(len(all), maxDirs)]
}

func (s *scan) words(dirs []string, parsed ...*syntax.Word) (words []word) {
	variables := s.variables(dirs)
	for _, one := range parsed {
		if s.exhausted() {
			break
		}
		for _, w := range expandWord(one, variables) {
			words = append(words, w)
			s.bytes += len(w.text)
			s.quotesSubstitution = s.quotesSubstitution || holdsSubstitution(w.text)
		}
	}
	return words
}

// variables returns the shell variables whose values are known.
func (s *scan) variables(dirs []string) map[string]string {
	known := map[string]string{}
	if !s.reassigned {
		known["HOME"] = s.policy.Home
		if len(dirs) == 1 && !s.dirUnknown {
			known["PWD"] = dirs[0]
		}
	}
	return known
}
