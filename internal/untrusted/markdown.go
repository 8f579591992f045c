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

// maxRounds bounds the passes over text whose cleaning keeps uncovering more to clean.
// After them, code loses its exemption.
const maxRounds = 4

var (
	// A comment, or the link definition that people use as one: [//]: # (text)
	commentStart = regexp.MustCompile(`<!--|(?m)^ {0,3}\[[^\]\n]*\]: *(?:#|<>)(?:[ \t].*)?$`)
	entity       = regexp.MustCompile(`&#?\w{1,32};`)
	// What GitHub would act on: a mention, a tag, an entity (which can spell a mention), an image.
	active         = regexp.MustCompile(`@[^\s\x{2060}]|<[A-Za-z/!?]|&#?\w+;|!\[`)
	closingKeyword = regexp.MustCompile(`(?i)((?:\b|_)(?:clos(?:e[sd]?)|fix(?:e[sd])?|resolve[sd]?)[\s:*_~>]*?)` +
		`(\[?(?:\\?#\d|GH-\d|[\w.-]+/[\w.-]+#\d|<?https?://\S+/(?:issues|pull)/\d))`)
)

// ForModel returns Markdown as a reader of the rendered page sees it, without comments or
// hidden characters. A comment inside code is on the page, so it stays.
func ForModel(markdown string) string {
	// Comments go first: dropping a hidden character could make a fence that GitHub never drew.
	markdown = lineEndings.Replace(markdown)
	for round := 0; ; round++ {
		cleaned := Visible(
			entity.ReplaceAllStringFunc(withoutComments(markdown, codeIn(markdown, round)), visibleEntity),
		)
		if cleaned == markdown {
			return strings.TrimSpace(cleaned)
		}
		markdown = cleaned
		if round == 2*maxRounds {
			return strings.TrimSpace(strings.NewReplacer("<", "‹", "&", "＆").Replace(markdown))
		}
	}
}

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

// Quote returns Markdown as a block quote that is inert on GitHub. The quote also ends
// any code block that the text leaves open.
func Quote(markdown string) string {
	return defuseAll("> " + strings.ReplaceAll(WithoutClosingKeywords(strings.TrimSpace(markdown)), "\n", "\n> "))
}

// Contain returns Markdown that is inert on GitHub, as it is, unless it would swallow what follows it.
func Contain(markdown string) string {
	inert := defuseAll(WithoutClosingKeywords(strings.TrimSpace(markdown)))
	if followed := inert + "\n\nx"; codeIn(followed, 0)[len(followed)-1] {
		return Quote(markdown)
	}
	return inert
}

func defuseAll(markdown string) string {
	for round := 0; ; round++ {
		defused := defuse(markdown, codeIn(markdown, round))
		if defused == markdown {
			return markdown
		}
		markdown = defused
	}
}

// WithoutClosingKeywords rewrites "fixes #1" as "fixes issue #1", which closes nothing. Code is
// no exception, because a description often becomes a commit message.
func WithoutClosingKeywords(text string) string {
	return closingKeyword.ReplaceAllStringFunc(Visible(text), func(match string) string {
		parts := closingKeyword.FindStringSubmatch(match)
		return strings.TrimRight(parts[1], " ") + " issue " + parts[2]
	})
}

// wordJoiner draws nothing, and parts a character from the word that would give it meaning.
const wordJoiner = "\u2060"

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

// codeIn marks the bytes of markdown that GitHub shows as code.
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
