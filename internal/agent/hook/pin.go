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

// maxPinDepth limits the nesting of commands such as bash -c.
const maxPinDepth = 8

// Pin rewrites hooks to run the trusted copies of their scripts, in pinnedRoot, so that the agent cannot
// change a hook by editing its script. The hooks still work on the files in root. Pin also returns the
// scripts' paths, relative to root and sorted.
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

// pinner rewrites one hook's command. It reads from left to right, and tracks the directory and the
// variables that the command sets.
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

// script returns shell source with each trusted script's path replaced by the pinned copy's.
func (p pinner) script(source string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	p.depth++
	if err != nil || p.depth > maxPinDepth {
		// Fail the hook, because the unchanged command might run the agent's copy of a script.
		return "echo 'its command does not parse as bash, so its scripts could not be taken from the default " +
			"branch' >&2; exit 1"
	}
	edits, tested := p.walk(file)
	for _, e := range tested {
		// Pin file tests too. Otherwise deleting a script would turn off `test -f script && ./script`.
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

// walk returns the words to replace with pinned paths. It also returns the operands of file tests, each
// with its absolute path.
func (p *pinner) walk(root syntax.Node) (edits, tested []edit) {
	test := func(w *syntax.Word) { tested = append(tested, edit{w, tool.Absolute(p.dir, p.value(w))}) }
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Subshell, *syntax.CmdSubst:
			if node != root { // A cd inside a subshell does not affect the commands after it.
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
	isModified := e.Excl || e.Length || e.Index != nil || e.Slice != nil || e.Repl != nil
	switch {
	case e.Param == nil || isModified || e.Exp != nil && !hasDefault:
		return ""
	case e.Param.Value == "PWD":
		return p.dir
	case hasDefault && e.Exp.Word != nil:
		return cmp.Or(p.variables[e.Param.Value], p.value(e.Exp.Word))
	}
	return p.variables[e.Param.Value]
}

// substitution returns the output of $(pwd) or $(git rev-parse --show-toplevel), even with a fallback after ||. For any
// other command it returns "".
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
