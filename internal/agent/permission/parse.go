package permission

import (
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// parse parses shell source, or returns a sentence that says why it cannot. It also refuses text for which the parser
// and bash disagree about where a command ends.
func parse(source string) (file *syntax.File, fault string) {
	if strings.Contains(source, "\r") {
		return nil, `It contains a carriage return; end lines with \n alone.`
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(source), "")
	if err != nil {
		return nil, fmt.Sprintf("It has a syntax error: %s.", quoted(err.Error()))
	}
	if strings.Contains(source, "\\\n") {
		for node := range syntax.Preorder(file) {
			if comment, ok := node.(*syntax.Comment); ok &&
				strings.HasSuffix(strings.TrimSuffix(comment.Text, "\n"), `\`) {
				return nil, "A comment in it ends with a backslash; remove that."
			}
		}
	}
	return file, ""
}

// nestsTooDeeply reports whether brackets nest too deeply to parse safely. The parser has no limit on its recursion.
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
