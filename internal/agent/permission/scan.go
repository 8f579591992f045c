package permission

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxCommandBytes is also the longest argument that Linux passes to a shell.
	maxCommandBytes = 128 << 10
	// maxScanBytes counts a command's text again for each wrapper or inner script that it passes through.
	maxScanBytes = 8 * maxCommandBytes
	maxDepth     = 200
	maxParts     = 10000
	maxDirs      = 8
)

// scan gathers what one shell command needs.
type scan struct {
	policy   *Policy
	needs    []need
	accesses []access
	// Past a limit on these, the rest of the command is not read.
	depth, bytes int
	tooComplex   bool
	// pipedInto is the latest command to the right of a pipe.
	pipedInto syntax.Command
	// lost means that the command may have changed to a directory that is not known.
	lost bool
	// reassigned means that HOME or PWD may no longer be what they were.
	reassigned bool
	// Bash runs a quoted substitution such as 'a[$(cmd)]' if it later evaluates that text as a number or a name.
	evaluates, quotesSubstitution bool
}

// flow is the directories that the shell may be in after a command succeeds or fails.
type flow struct{ ok, failed []string }

func stay(dirs []string) flow { return flow{dirs, dirs} }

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

func (s *scan) exhausted() bool {
	s.tooComplex = s.tooComplex || s.depth > maxDepth || s.bytes > maxScanBytes || len(s.needs)+len(s.accesses) > maxParts
	return s.tooComplex
}

// unchecked is a need that only a rule for the whole shell admits.
func (s *scan) unchecked(action, note string) need {
	return need{
		kind: Shell, action: action, note: note, free: s.policy.AllowAllTools, suggest: allowToolFlag(Shell),
		restrictedBy: func(rule Pattern) bool { return rule.coversAll(Shell) },
		admittedBy:   func(rule Pattern) bool { return rule.coversAll(Shell) },
	}
}

// unknowable notes something that could run any command, so that every deny and ask rule applies to it.
func (s *scan) unknowable(action string) {
	n := s.unchecked(action, "What it runs cannot be known in advance; write the commands out.")
	n.restrictedBy = func(rule Pattern) bool { return rule.kind != MCP }
	s.add(n)
}

// unreadable notes text that did not parse. Bash may still run some of it, on paths and URLs that went unseen.
func (s *scan) unreadable(note string) {
	s.add(need{
		kind: Shell, action: "a command that cannot be checked", note: note, free: s.policy.allowsAll(),
		restrictedBy: func(rule Pattern) bool { return rule.kind != MCP },
		admittedBy:   func(Pattern) bool { return false },
	})
}

// script scans shell source: the whole command, or a string that some part of it hands to a shell.
func (s *scan) script(source word, dirs []string) flow {
	if !source.exact() {
		s.unknowable("running the script " + quoted(source.String()))
		return stay(dirs)
	}
	s.bytes += len(source.text)
	s.tooComplex = s.tooComplex || len(source.text) > maxCommandBytes || nestsTooDeeply(source.text)
	if s.exhausted() {
		return stay(dirs)
	}
	if note := misreadByParser(source.text); note != "" {
		s.unreadable(note)
		return stay(dirs)
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source.text), "")
	if err != nil {
		s.unreadable(fmt.Sprintf("It has a syntax error: %s.", quoted(err.Error())))
		return stay(dirs)
	}
	return s.list(file.Stmts, dirs)
}

// nestsTooDeeply spares the parser, which recurses without limit.
func nestsTooDeeply(source string) bool {
	depth := 0
	for i := 0; i < len(source) && depth <= 5*maxDepth; i++ {
		switch source[i] {
		case '(', '{', '[':
			depth++
		case ')', '}', ']':
			depth = max(0, depth-1)
		}
	}
	return depth > 5*maxDepth
}

// misreadByParser finds text where the parser and bash disagree about the end of a command.
func misreadByParser(source string) string {
	if strings.Contains(source, "\r") {
		return `It contains a carriage return; end lines with \n alone.`
	}
	for line := range strings.Lines(source) {
		if strings.HasSuffix(line, "\\\n") && hasComment(line) {
			return "A comment in it ends with a backslash; remove that."
		}
	}
	return ""
}

func hasComment(line string) bool {
	for i := range len(line) {
		if line[i] == '#' && (i == 0 || strings.IndexByte(" \t;&|()`", line[i-1]) >= 0) {
			return true
		}
	}
	return false
}

func (s *scan) list(statements []*syntax.Stmt, dirs []string) flow {
	after := stay(dirs)
	for _, statement := range statements {
		after = s.statement(statement, s.union(after.ok, after.failed))
	}
	return after
}

func (s *scan) statement(statement *syntax.Stmt, dirs []string) flow {
	s.depth++
	defer func() { s.depth-- }()
	if s.exhausted() {
		return stay(dirs)
	}
	after := s.command(statement.Cmd, s.redirections(statement.Redirs, dirs), dirs)
	switch {
	case statement.Background:
		return stay(dirs)
	case statement.Negated:
		return flow{ok: after.failed, failed: after.ok}
	}
	return after
}

func (s *scan) command(command syntax.Command, stdin word, dirs []string) flow {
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
	case *syntax.ForClause, *syntax.WhileClause, *syntax.FuncDecl:
		after := s.expansions(command, dirs)
		s.lost = s.lost || len(after) > len(dirs) // The body may change directory any number of times.
		return stay(after)
	default:
		return stay(s.expansions(command, dirs))
	}
	return stay(dirs)
}

func (s *scan) pair(command *syntax.BinaryCmd, dirs []string) flow {
	first := s.statement(command.X, dirs)
	switch command.Op {
	case syntax.AndStmt:
		second := s.statement(command.Y, first.ok)
		return flow{ok: second.ok, failed: s.union(first.failed, second.failed)}
	case syntax.OrStmt:
		second := s.statement(command.Y, first.failed)
		if call, ok := command.Y.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "exit" {
			return stay(first.ok)
		}
		return flow{ok: s.union(first.ok, second.ok), failed: second.failed}
	}
	s.pipedInto = command.Y.Cmd
	s.statement(command.Y, dirs)
	return stay(dirs)
}

func (s *scan) union(a, b []string) []string {
	all := slices.Clip(a)
	for _, dir := range b {
		if !slices.Contains(all, dir) {
			all = append(all, dir)
		}
	}
	s.lost = s.lost || len(all) > maxDirs
	return all[:min(len(all), maxDirs)]
}

func (s *scan) words(dirs []string, parsed ...*syntax.Word) (words []word) {
	variables := s.variables(dirs)
	for _, one := range parsed {
		if s.exhausted() {
			break
		}
		for _, w := range expandWord(one, variables) {
			words, s.bytes = append(words, w), s.bytes+len(w.text)
			s.quotesSubstitution = s.quotesSubstitution || holdsSubstitution(w.text)
		}
	}
	return words
}

// variables are those whose values are known.
func (s *scan) variables(dirs []string) map[string]string {
	known := map[string]string{}
	if !s.reassigned {
		known["HOME"] = s.policy.Home
		if len(dirs) == 1 && !s.lost {
			known["PWD"] = dirs[0]
		}
	}
	return known
}
