package untrusted

import (
	"html"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// maxRounds limits how often text is cleaned with its code left alone. Each pass can uncover more to clean. After this
// many passes, code is cleaned like any other text.
const maxRounds = 4

var (
	// commentStart matches an HTML comment, or the link definition that people use as a comment: [//]: # (text)
	commentStart = lazyregexp.New(`<!--|(?m)^ {0,3}\[[^\]\n]*\]: *(?:#|<>)(?:[ \t].*)?$`)
	entity       = lazyregexp.New(`&#?\w{1,32};`)
	// active matches what GitHub would act on: a mention, a tag, an entity (which can spell a mention) or an image.
	active         = lazyregexp.New(`@[^\s\x{2060}]|<[A-Za-z/!?]|&#?\w+;|!\[`)
	closingKeyword = lazyregexp.New(`(?i)((?:\b|_)(?:clos(?:e[sd]?)|fix(?:e[sd])?|resolve[sd]?)[\s:*_~>]*?)` +
		`(\[?(?:\\?#\d|GH-\d|[\w.-]+/[\w.-]+#\d|<?https?://\S+/(?:issues|pull)/\d))`)
)

// ForModel returns Markdown from GitHub as a reader of its page sees it, without comments or hidden characters. What
// only looks like a comment stays: one in code, an escaped one, or an unclosed one in the middle of a paragraph.
func ForModel(markdown string) string {
	// Remove comments before hidden characters. Dropping a hidden character could create a code fence that GitHub never
	// rendered, and a comment inside that would survive.
	markdown = lineEndings.Replace(markdown)
	for round := 0; ; round++ {
		uncommented := withoutComments(markdown, round)
		cleaned := Visible(decodeInvisible(uncommented, round))
		if cleaned == markdown {
			return strings.TrimSpace(cleaned)
		}
		markdown = cleaned
		if round == 2*maxRounds {
			return strings.TrimSpace(strings.NewReplacer("<", "‹", "&", "＆").Replace(markdown))
		}
	}
}

// decodeInvisible replaces each HTML entity for an invisible character with that character, except in code.
func decodeInvisible(markdown string, round int) string {
	matches := entity.FindAllStringIndex(markdown, -1)
	if matches == nil {
		return markdown
	}
	code := codeIn(markdown, round)
	var out strings.Builder
	from := 0
	for _, match := range matches {
		decoded := html.UnescapeString(markdown[match[0]:match[1]])
		if !code[match[0]] && Visible(decoded) == "" {
			out.WriteString(markdown[from:match[0]] + decoded)
			from = match[1]
		}
	}
	return out.String() + markdown[from:]
}

func withoutComments(markdown string, round int) string {
	matches := commentStart.FindAllStringIndex(markdown, -1)
	if matches == nil {
		return markdown
	}
	shown := shownIn(markdown, round)
	var kept strings.Builder
	from := 0
	for _, match := range matches {
		start := match[0]
		end := match[1]
		if start < from || shown[end-1] {
			continue
		}
		if markdown[start] == '<' {
			end = commentEnd(markdown, start, shown)
		}
		kept.WriteString(markdown[from:start])
		from = end
	}
	return kept.String() + markdown[from:]
}

// commentEnd returns where an HTML comment ends. A "-->" in text is escaped on the page, so it closes nothing, and an
// unclosed comment hides the rest.
func commentEnd(markdown string, start int, shown []bool) int {
	for at := start + len("<!"); ; {
		length := strings.Index(markdown[at:], "-->")
		if length < 0 {
			return len(markdown)
		}
		at += length + len("-->")
		if !shown[at-1] {
			return at
		}
	}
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

// codeIn reports for each byte of markdown whether GitHub shows it as code.
func codeIn(markdown string, round int) []bool {
	return bytesIn(markdown, round, func(node *ast.Text) bool { return node.Parent().Kind() == ast.KindCodeSpan })
}

// shownIn reports for each byte of markdown whether GitHub shows it as code or text, and does not take it as markup.
func shownIn(markdown string, round int) []bool {
	return bytesIn(markdown, round, func(node *ast.Text) bool { return node.Parent().Kind() != ast.KindImage })
}

// bytesIn marks the bytes of code blocks and of the wanted text. From round maxRounds on, it marks nothing.
func bytesIn(markdown string, round int, wanted func(*ast.Text) bool) []bool {
	marked := make([]bool, len(markdown))
	if round >= maxRounds {
		return marked
	}
	mark := func(segment text.Segment) {
		for i := segment.Start; i < segment.Stop; i++ {
			marked[i] = true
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
			if wanted(node) {
				mark(node.Segment)
			}
		}
		return ast.WalkContinue, nil
	})
	return marked
}

// link matches an inline link or image: its "!", its text, and its destination with or without angle brackets.
var link = lazyregexp.New(`(!?)\[([^\]\n]*)\]\(\s*(?:<([^>\n]+)>|([^)\n"]+?))(?:\s+"[^"\n]*")?\s*\)`)

// Link is an inline link or image in Markdown.
type Link struct {
	Text, Destination string
	IsImage           bool
}

// ReplaceLinks replaces the inline links and images outside code, except those for which replace returns "".
func ReplaceLinks(markdown string, replace func(Link) string) string {
	matches := link.FindAllStringIndex(markdown, -1)
	if matches == nil {
		return markdown
	}
	code := codeIn(markdown, 0)
	var out strings.Builder
	from := 0
	for _, match := range matches {
		if code[match[0]] {
			continue
		}
		parts := link.FindStringSubmatch(markdown[match[0]:match[1]])
		if text := replace(Link{parts[2], parts[3] + parts[4], parts[1] == "!"}); text != "" {
			out.WriteString(markdown[from:match[0]] + text)
			from = match[1]
		}
	}
	return out.String() + markdown[from:]
}
