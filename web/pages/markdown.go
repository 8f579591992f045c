package pages

import (
	"bytes"
	"fmt"
	"html/template"
	"net/url"
	"reflect"
	"slices"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"github.com/handoff/handoff/internal/untrusted"
)

// maxMarkdownBytes bounds the parser's work, which some inputs make quadratic. Longer text is shown plain.
const maxMarkdownBytes = 32 << 10

// newMarkdown returns a renderer for untrusted Markdown. It lacks goldmark's two HTML parsers, so tags are shown as
// text.
func newMarkdown() func(string) (template.HTML, error) {
	converter := goldmark.New(goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
		parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
	)),
		goldmark.WithExtensions(extension.Linkify, extension.Strikethrough, extension.TaskList,
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
		goldmark.WithRendererOptions(html.WithHardWraps(),
			renderer.WithNodeRenderers(util.Prioritized(safeLinks{}, 0))))
	return func(text string) (template.HTML, error) {
		text = untrusted.Visible(text)
		if len(text) > maxMarkdownBytes {
			return template.HTML("<pre>" + template.HTMLEscapeString(text) + "</pre>"), nil
		}
		var out bytes.Buffer
		err := converter.Convert([]byte(text), &out)
		return template.HTML(out.String()), err
	}
}

func without(parsers []util.PrioritizedValue, unwanted any) []util.PrioritizedValue {
	return slices.DeleteFunc(parsers,
		func(p util.PrioritizedValue) bool { return reflect.TypeOf(p.Value) == reflect.TypeOf(unwanted) })
}

// safeLinks links only to web addresses, and turns an image into a link so that nothing loads by itself.
type safeLinks struct{}

func (safeLinks) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		registry.Register(kind, renderLink)
	}
}

func renderLink(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var destination, label []byte
	switch node := node.(type) {
	case *ast.Link:
		destination = node.Destination
	case *ast.Image:
		destination = node.Destination
		label = []byte("Image: ")
	case *ast.AutoLink:
		destination = node.URL(source)
		label = node.Label(source)
	}
	destination = util.URLEscape(destination, true)
	opening := ""
	closing := ""
	if address, err := url.Parse(string(destination)); err == nil && address.Host != "" &&
		(address.Scheme == "https" || address.Scheme == "http") {
		opening = fmt.Sprintf(`<a href="%s" rel="nofollow noreferrer">`, util.EscapeHTML(destination))
		closing = "</a>"
	}
	markup := closing
	if entering {
		markup = opening + string(util.EscapeHTML(label))
	}
	_, err := w.WriteString(markup)
	return ast.WalkContinue, err
}
