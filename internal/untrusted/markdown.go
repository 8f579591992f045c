package untrusted

import (
	"html"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// maxRounds limits how often text is cleaned with its code left alone. Each pass can uncover more to clean. After this
// many passes, code is cleaned like any other text.
const maxRounds = 4

var (
	// commentStart matches an HTML comment, or the link definition that people use as a comment: [//]: # (text)
	commentStart = regexp.MustCompile(`<!--|(?m)^ {0,3}\[[^\]\n]*\]: *(?:#|<>)(?:[ \t].*)?$`)
	entity       = regexp.MustCompile(`&#?\w{1,32};`)
	// active matches what GitHub would act on: a mention, a tag, an entity (which can spell a mention) or an image.
	active         = regexp.MustCompile(`@[^\s\x{2060}]|<[A-Za-z/!?]|&#?\w+;|!\[`)
	closingKeyword = regexp.MustCompile(`(?i)((?:\b|_)(?:clos(?:e[sd]?)|fix(?:e[sd])?|resolve[sd]?)[\s:*_~>]*?)` +
		`(\[?(?:\\?#\d|GH-\d|[\w.-]+/[\w.-]+#\d|<?https?://\S+/(?:issues|pull)/\d))`)
)

// ForModel returns Markdown as a reader of the rendered page sees it, without comments or hidden characters. A comment
// inside code is visible on the page, so it stays.
func ForModel(markdown string) string {
	// Remove comments before hidden characters. Dropping a hidden character could create a code fence that GitHub never
	// rendered, and a comment inside that would survive.
	markdown = lineEndings.Replace(markdown)
	for round := 0; ; round++ {
		uncommented := withoutComments(markdown, codeIn(markdown, round))
		cleaned := Visible(entity.ReplaceAllStringFunc(uncommented, visibleEntity))
		if cleaned == markdown {
			return strings.TrimSpace(cleaned)
		}
		markdown = cleaned
		if round == 2*maxRounds {
			return strings.TrimSpace(strings.NewReplacer("<", "‹", "&", "＆").Replace(markdown))
		}
	}
}

// visibleEntity returns an HTML entity unchanged, or "" if it encodes a hidden character.
func visibleEntity(written string) string {
	if Visible(html.UnescapeString(written)) == "" {
		return ""
	}
	return written
}

func withoutComments(markdown string, code []bool) string {
	var kept strings.Builder
	from := 0
	for _, match := range commentStart.FindAllStringIndex(markdown, -1) {
		start := match[0]
		end := match[1]
		if start < from || code[start] {
			continue
		}
		if markdown[start] == '<' {
			end = len(markdown) // An unclosed comment hides the rest.
			if length := strings.Index(markdown[start+2:], "-->"); length >= 0 {
				end = start + 2 + length + len("-->")
			}
		}
		kept.WriteString(markdown[from:start])
		from = end
	}
	return kept.String() + markdown[from:]
}

// Quote returns Markdown as a block quote on which GitHub does not act: it mentions nobody, closes no issue and loads
// no image. The end of the quote also ends any code block that the text leaves open.
func Quote(markdown string) string {
	return defuseAll("> " + strings.ReplaceAll(WithoutClosingKeywords(strings.TrimSpace(markdown)), "\n", "\n> "))
}

// Contain is like Quote, but does not make a block quote unless the text leaves a code block open, which would take in
// whatever follows it.
func Contain(markdown string) string {
	inert := defuseAll(WithoutClosingKeywords(strings.TrimSpace(markdown)))
	if followed := inert + "\n\nx"; codeIn(followed, 0)[len(followed)-1] {
		return Quote(markdown)
	}
	return inert
}

// defuseAll repeats defuse until nothing changes, since each change can alter which parts are code.
func defuseAll(markdown string) string {
	for round := 0; ; round++ {
		defused := defuse(markdown, codeIn(markdown, round))
		if defused == markdown {
			return markdown
		}
		markdown = defused
	}
}

// WithoutClosingKeywords rewrites "fixes #1" as "fixes issue #1", which closes nothing. It rewrites code too, because a
// description often becomes a commit message, where Markdown has no meaning.
func WithoutClosingKeywords(text string) string {
	return closingKeyword.ReplaceAllStringFunc(Visible(text), func(match string) string {
		parts := closingKeyword.FindStringSubmatch(match)
		return strings.TrimRight(parts[1], " ") + " issue " + parts[2]
	})
}

// wordJoiner is an invisible character. After an @ or a <, it stops GitHub from seeing a mention or a tag.
const wordJoiner = "\u2060"

// defuse inserts wordJoiner into everything outside code that GitHub would act on.
func defuse(markdown string, code []bool) string {
	var out strings.Builder
	from := 0
	for at := 0; ; {
		match := active.FindStringIndex(markdown[at:])
		if match == nil {
			return out.String() + markdown[from:]
		}
		at += match[0] + 1
		if !code[at-1] {
			out.WriteString(markdown[from:at] + wordJoiner)
			from = at
		}
	}
}

// codeIn reports for each byte of markdown whether GitHub shows it as code. From round maxRounds on, nothing counts as
// code.
func codeIn(markdown string, round int) []bool {
	code := make([]bool, len(markdown))
	if round >= maxRounds {
		return code
	}
	mark := func(segment text.Segment) {
		for i := segment.Start; i < segment.Stop; i++ {
			code[i] = true
		}
	}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader([]byte(markdown)))
	_ = ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			for i := range node.Lines().Len() {
				mark(node.Lines().At(i))
			}
		case *ast.Text:
			if node.Parent().Kind() == ast.KindCodeSpan {
				mark(node.Segment)
			}
		}
		return ast.WalkContinue, nil
	})
	return code
}
