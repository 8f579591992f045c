package trigger

import (
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/handoff/handoff/internal/lazyregexp"
	"github.com/handoff/handoff/internal/untrusted"
)

var (
	markdown = goldmark.New(goldmark.WithExtensions(extension.GFM))
	// word matches a whole word, address or path, so that a name inside a longer one is not taken for a mention.
	word       = lazyregexp.New(`[\pL\pN_@/~-]+(?:\.[\pL\pN_@/-]+)*|\.+/\S*`)
	quotingTag = lazyregexp.New(`(?i)<(/?)(?:blockquote|code|pre|kbd|samp|tt|q)[\s>]`)
)

// mentions reports whether Markdown contains the name outside quotes, code, links and HTML. That must be true both
// before and after hidden text is removed, since removing it can delete a mention or create one.
func mentions(source, name string) bool {
	return strings.Contains(strings.ToLower(source), strings.ToLower(name)) && says(source, name) &&
		says(untrusted.ForModel(source), name)
}

func says(source, name string) bool {
	for _, said := range word.FindAllString(ownWords([]byte(source)), -1) {
		if strings.EqualFold(said, name) {
			return true
		}
	}
	return false
}

// ownWords returns the text outside quotes, code, links and HTML.
func ownWords(source []byte) string {
	var words strings.Builder
	openTags := 0
	countTags := func(html []byte) {
		for _, tag := range quotingTag.FindAllSubmatch(html, -1) {
			if len(tag[1]) == 0 {
				openTags++
			} else {
				openTags = max(openTags-1, 0)
			}
		}
	}
	_ = ast.Walk(markdown.Parser().Parse(text.NewReader(source)),
		func(node ast.Node, entering bool) (ast.WalkStatus, error) {
			if plain, isText := node.(*ast.Text); isText {
				if entering && openTags == 0 {
					words.Write(plain.Value(source))
				} else if plain.SoftLineBreak() || plain.HardLineBreak() {
					words.WriteByte('\n')
				}
				return ast.WalkContinue, nil
			}
			words.WriteByte(' ')
			if !entering {
				return ast.WalkContinue, nil
			}
			switch node := node.(type) {
			case *ast.Blockquote, *ast.CodeSpan, *ast.Link, *ast.Image:
				return ast.WalkSkipChildren, nil
			case *ast.RawHTML:
				countTags(node.Segments.Value(source))
			case *ast.HTMLBlock:
				countTags(node.Lines().Value(source))
				if node.HasClosure() {
					countTags(node.ClosureLine.Value(source))
				}
			}
			return ast.WalkContinue, nil
		})
	return words.String()
}
