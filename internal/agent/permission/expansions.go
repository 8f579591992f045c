package permission

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// expansions scans the statements, substitutions and assignments inside a node.
// It returns the directories that the shell may be in afterwards.
func (s *scan) expansions(root syntax.Node, dirs []string) []string {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			after := s.statement(node, dirs)
			dirs = s.union(dirs, s.union(after.ok, after.failed))
			return false
		case *syntax.CmdSubst:
			s.list(node.Stmts, dirs)
			return false
		case *syntax.ProcSubst:
			s.list(node.Stmts, dirs)
			return false
		case *syntax.Assign:
			s.assignment(node, dirs)
		case *syntax.WordIter:
			s.assign(node.Name.Value, dirs, s.words(dirs, node.Items...)...)
		case *syntax.DeclClause:
			s.declaration(node, dirs)
		case *syntax.ParamExp:
			s.parameter(node, dirs)
		case *syntax.ExtGlob:
			s.refuseHiddenCommand(node.Pattern)
		case *syntax.UnaryTest:
			s.test(node, dirs)
		case *syntax.CoprocClause:
			s.add(s.unchecked("a coprocess", ""))
		default:
			s.arithmeticIn(node)
		}
		return !s.exhausted()
	})
	return dirs
}

func (s *scan) arithmeticIn(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.ArithmExp:
		s.arithmetic(node.X)
	case *syntax.ArithmCmd:
		s.arithmetic(node.X)
	case *syntax.LetClause:
		s.arithmetic(node.Exprs...)
	case *syntax.CStyleLoop:
		s.arithmetic(node.Init, node.Cond, node.Post)
	case *syntax.ArrayElem:
		s.arithmetic(node.Index)
	case *syntax.BinaryTest:
		x, xIsWord := node.X.(*syntax.Word)
		y, yIsWord := node.Y.(*syntax.Word)
		if xIsWord && yIsWord && strings.HasPrefix(node.Op.String(), "-") {
			s.arithmetic(x, y)
		}
	}
}

// arithmetic checks for operands that are not plain numbers. Bash evaluates the text of such an operand,
// which can hide a command.
func (s *scan) arithmetic(expressions ...syntax.ArithmExpr) {
	for _, expression := range expressions {
		if expression == nil {
			continue
		}
		syntax.Walk(expression, func(node syntax.Node) bool {
			operand, ok := node.(*syntax.Word)
			if ok && !isNumber(operand) {
				s.quotesSubstitution = s.quotesSubstitution || holdsSubstitution(evaluate(operand.Parts, nil).text)
				s.evaluation()
			}
			return !ok
		})
	}
}

func isNumber(operand *syntax.Word) bool {
	if len(operand.Parts) == 1 {
		if p, ok := operand.Parts[0].(*syntax.ParamExp); ok {
			return p.Length || listed("? # $", plainName(p))
		}
	}
	return operand.Lit() != "" && strings.Trim(operand.Lit(), "0123456789@*") == ""
}

// evaluation records that bash will evaluate a variable's text as a number or a name.
func (s *scan) evaluation() {
	s.evaluates = true
	const note = "Bash runs commands that it finds in such a value."
	s.add(s.unchecked("evaluating a variable as a number or a name", note))
}

func (s *scan) test(test *syntax.UnaryTest, dirs []string) {
	if operand, ok := test.X.(*syntax.Word); ok && (test.Op == syntax.TsVarSet || test.Op == syntax.TsRefVar) {
		s.words(dirs, operand)
		s.evaluation()
	}
}

func (s *scan) parameter(p *syntax.ParamExp, dirs []string) {
	s.arithmetic(p.Index)
	if p.Excl {
		s.evaluation()
	}
	if p.Slice != nil {
		s.arithmetic(p.Slice.Offset, p.Slice.Length)
	}
	if p.Repl != nil {
		s.refuseHiddenCommandIn(p.Repl.Orig, p.Repl.With)
	}
	if p.Exp != nil {
		s.refuseHiddenCommandIn(p.Exp.Word)
		if p.Param != nil && (p.Exp.Op == syntax.AssignUnset || p.Exp.Op == syntax.AssignUnsetOrNull) {
			s.assign(p.Param.Value, dirs)
		}
		if p.Exp.Op == syntax.OtherParamOps && p.Exp.Word != nil && p.Exp.Word.Lit() == "P" {
			s.unknowable("expanding a variable as a prompt")
		}
	}
}

func (s *scan) refuseHiddenCommandIn(words ...*syntax.Word) {
	for _, w := range words {
		if w != nil {
			s.refuseHiddenCommand(w.Parts...)
		}
	}
}

// refuseHiddenCommand checks text that the parser treats as a literal, but in which bash would still run a
// command substitution.
func (s *scan) refuseHiddenCommand(parts ...syntax.WordPart) {
	if text := evaluate(parts, nil).text; holdsSubstitution(text) {
		s.unknowable("the expansion " + quoted(text))
	}
}

func holdsSubstitution(text string) bool {
	return strings.Contains(text, "`") || strings.Contains(text, "$(") || strings.Contains(text, "<(") ||
		strings.Contains(text, ">(")
}

// redirections scans a statement's redirections and returns the text of its stdin. That text is known only for a
// here-document or a here-string.
func (s *scan) redirections(redirects []*syntax.Redirect, dirs []string) word {
	stdin := anyWords
	for _, r := range redirects {
		s.expansions(r, dirs)
		if r.N != nil && strings.HasPrefix(r.N.Value, "{") {
			s.add(s.unchecked("a redirection that sets the variable "+quoted(r.N.Value), ""))
		}
		input := anyWords
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			input = hereDocument(r)
		case syntax.WordHdoc:
			input = evaluate(r.Word.Parts, nil)
		default:
			for _, target := range s.words(dirs, r.Word) {
				s.redirect(r.Op, target, dirs)
			}
		}
		impliesStdin := r.N == nil && strings.HasPrefix(r.Op.String(), "<")
		namesStdin := r.N != nil && strings.Trim(r.N.Value, "0") == ""
		if impliesStdin || namesStdin {
			stdin = input
		}
	}
	return stdin
}

func hereDocument(r *syntax.Redirect) word {
	if r.Hdoc == nil {
		return word{}
	}
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		return word{text: r.Hdoc.Lit()}
	}
	// A here-document keeps the backslash in \" and double quotes do not, so treat such text as unknown.
	if text := r.Hdoc.Lit(); strings.Contains(text, `\"`) {
		return anyWords
	}
	return evaluate([]syntax.WordPart{&syntax.DblQuoted{Parts: r.Hdoc.Parts}}, nil)
}

func (s *scan) redirect(op syntax.RedirOperator, target word, dirs []string) {
	if (op == syntax.DplIn || op == syntax.DplOut) && strings.Trim(target.text, "0123456789-") == "" {
		return
	}
	if strings.HasPrefix(target.text, "/dev/tcp/") || strings.HasPrefix(target.text, "/dev/udp/") {
		// Bash opens a socket for /dev/tcp/HOST/PORT.
		hostAndPort := strings.Replace(target.head(), "/", "", 3)[len("devtcp"):]
		s.needURL(strings.Replace(hostAndPort, "/", ":", 1), target.exact())
		return
	}
	reads := op == syntax.RdrIn || op == syntax.DplIn
	if reads || op == syntax.RdrInOut {
		s.use(target, dirs, access{kind: Read, certain: true})
	}
	if !reads {
		s.use(target, dirs, access{kind: Write, certain: true})
	}
	s.requireNamed(target)
}

// requireNamed requires approval for a redirection or output file whose path is not known exactly. No rule about the
// command covers that file, so its path must be checkable.
func (s *scan) requireNamed(file word) {
	if !file.exact() && !s.policy.AllowAllPaths {
		s.add(s.unchecked("opening "+quoted(file.String()), "Name the file in full."))
	}
}
