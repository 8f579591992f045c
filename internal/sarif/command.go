package sarif

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// EndsWithScanner reports whether a script's last command, and no other, names the report's file. Such a script that
// has written the report got as far as the scanner, so its exit code is the scanner's, and not that of a test.
func EndsWithScanner(script, report string) bool {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || len(parsed.Stmts) == 0 {
		return false
	}
	last := parsed.Stmts[len(parsed.Stmts)-1]
	if list, ok := last.Cmd.(*syntax.BinaryCmd); ok && list.Op == syntax.AndStmt {
		last = list.Y
	}
	if _, isSimple := last.Cmd.(*syntax.CallExpr); !isSimple {
		return false
	}
	mentions := func(node syntax.Node) (count int) {
		for word := range syntax.Preorder(node) {
			if namesFile(word, path.Base(report)) {
				count++
			}
		}
		return count
	}
	return mentions(last) > 0 && mentions(last) == mentions(parsed)
}

func namesFile(node syntax.Node, name string) bool {
	var text string
	switch node := node.(type) {
	case *syntax.Lit:
		text = node.Value
	case *syntax.SglQuoted:
		text = node.Value
	}
	return slices.Contains(
		strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("/=:, ", r) }),
		name,
	)
}
