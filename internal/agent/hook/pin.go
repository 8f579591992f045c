package hook

import (
	"cmp"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/repoconfig"
)

// maxPinDepth bounds shells within shells.
const maxPinDepth = 8

// Pin makes hooks run the trusted copies of the scripts that they name, from pinnedRoot, while root stays
// their working tree. It returns those scripts, relative to the root and sorted.
func Pin(hooks []repoconfig.Hook, trusted fs.FS, root, pinnedRoot string) (pinned []repoconfig.Hook, scripts []string) {
	found := map[string]bool{}
	for _, h := range hooks {
		p := pinner{
			trusted:    trusted,
			root:       root,
			pinnedRoot: pinnedRoot,
			found:      found,
			dir:        workingDirectory(h, root),
			variables:  map[string]string{},
		}
		for variable, value := range h.Env {
			p.variables[variable] = withRoot(value, root)
		}
		for variable := range strings.FieldsSeq(rootVariables) {
			p.variables[variable] = root
		}
		if h.Exec != "" {
			args := slices.Concat([]string{h.Exec}, h.Args)
			values := make([]string, len(args))
			for i, arg := range args {
				values[i] = withRoot(arg, root)
			}
			for i, replacement := range p.command(values) {
				args[i] = replacement
			}
			h.Exec = args[0]
			h.Args = args[1:]
		} else {
			h.Bash = p.script(h.Bash)
		}
		pinned = append(pinned, h)
	}
	return pinned, slices.Sorted(maps.Keys(found))
}

// pinner reads one hook from left to right, following the directory and the variables that it sets.
type pinner struct {
	trusted          fs.FS
	root, pinnedRoot string
	found            map[string]bool
	dir              string
	variables        map[string]string
	depth            int
}

// edit gives a word a new value.
type edit struct {
	word  *syntax.Word
	value string
}

func (p pinner) script(source string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	p.depth++
	if err != nil || p.depth > maxPinDepth {
		// As it stands, it might run the agent's copy of a script.
		return "echo 'its command does not parse as bash, so its scripts could not be taken from the default branch' >&2; exit 1"
	}
	edits, tested := p.walk(file)
	for _, e := range tested { // Or deleting a script would turn off `test -f script && ./script`.
		if rel, err := filepath.Rel(p.root, e.value); err == nil && p.found[rel] {
			edits = append(edits, edit{e.word, filepath.Join(p.pinnedRoot, rel)})
		}
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.word.Pos().Offset(), b.word.Pos().Offset()) })
	var rewritten strings.Builder
	var copied uint
	for _, e := range edits {
		if start := e.word.Pos().Offset(); start >= copied {
			rewritten.WriteString(source[copied:start] + quote(e.value))
			copied = e.word.End().Offset()
		}
	}
	return rewritten.String() + source[copied:]
}

// walk returns the words to replace, and the words that a test looks at, with the paths that they name.
func (p *pinner) walk(root syntax.Node) (edits, tested []edit) {
	test := func(w *syntax.Word) { tested = append(tested, edit{w, tool.Absolute(p.dir, p.value(w))}) }
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell, *syntax.CmdSubst:
			if node != root { // A cd inside does not last.
				inner := *p
				innerEdits, innerTested := inner.walk(node)
				edits = append(edits, innerEdits...)
				tested = append(tested, innerTested...)
				return false
			}
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				p.variables[node.Name.Value] = p.value(node.Value)
			}
		case *syntax.UnaryTest:
			if operand, ok := node.X.(*syntax.Word); ok {
				test(operand)
			}
		case *syntax.CallExpr:
			values := make([]string, len(node.Args))
			for i, arg := range node.Args {
				values[i] = p.value(arg)
				if i > 0 && (values[0] == "test" || values[0] == "[") {
					test(arg)
				}
			}
			if len(values) == 2 && values[0] == "cd" {
				p.dir = tool.Absolute(p.dir, values[1])
			}
			for i, replacement := range p.command(values) {
				edits = append(edits, edit{node.Args[i], replacement})
			}
		}
		return true
	})
	return edits, tested
}

// value is what a word expands to, or empty if that is not known.
func (p *pinner) value(w *syntax.Word) string {
	value, known := p.join(w.Parts, false)
	if !known {
		return ""
	}
	return value
}

func (p *pinner) join(parts []syntax.WordPart, inQuotes bool) (joined string, known bool) {
	for _, part := range parts {
		piece := ""
		known := true
		switch part := part.(type) {
		case *syntax.Lit:
			piece = unescape(part.Value, inQuotes)
		case *syntax.SglQuoted:
			piece = part.Value
		case *syntax.DblQuoted:
			piece, known = p.join(part.Parts, true)
		case *syntax.ParamExp:
			piece = p.variable(part)
			known = piece != ""
		case *syntax.CmdSubst:
			piece = p.substitution(part)
			known = piece != ""
		default:
			known = false
		}
		if !known {
			return "", false
		}
		joined += piece
	}
	return joined, true
}

func unescape(literal string, inQuotes bool) string {
	var text strings.Builder
	for {
		before, after, _ := strings.Cut(literal, `\`)
		text.WriteString(before)
		if after == "" {
			return text.String()
		}
		if inQuotes && !strings.ContainsAny(after[:1], "$`\"\\") {
			text.WriteByte('\\')
		}
		text.WriteByte(after[0])
		literal = after[1:]
	}
}

func (p *pinner) variable(e *syntax.ParamExp) string {
	hasDefault := e.Exp != nil && (e.Exp.Op == syntax.DefaultUnsetOrNull || e.Exp.Op == syntax.DefaultUnset)
	switch {
	case e.Param == nil || e.Excl || e.Length || e.Index != nil || e.Slice != nil || e.Repl != nil || e.Exp != nil && !hasDefault:
		return ""
	case e.Param.Value == "PWD":
		return p.dir
	case hasDefault && e.Exp.Word != nil:
		return cmp.Or(p.variables[e.Param.Value], p.value(e.Exp.Word))
	}
	return p.variables[e.Param.Value]
}

// substitution knows the commands that print the root or the working directory, even with a fallback after ||.
func (p *pinner) substitution(s *syntax.CmdSubst) string {
	if len(s.Stmts) != 1 {
		return ""
	}
	command := s.Stmts[0].Cmd
	if either, ok := command.(*syntax.BinaryCmd); ok && either.Op == syntax.OrStmt {
		command = either.X.Cmd
	}
	var words []string
	if call, ok := command.(*syntax.CallExpr); ok {
		for _, arg := range call.Args {
			words = append(words, arg.Lit())
		}
	}
	return map[string]string{"git rev-parse --show-toplevel": p.root, "pwd": p.dir}[strings.Join(words, " ")]
}
