package trigger

import (
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	rendering "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/handoff/handoff/internal/lazyregexp"
)

var (
	// withRawHTML keeps the <img> tags that GitHub writes for a pasted screenshot. Its output is never shown.
	withRawHTML = goldmark.New(goldmark.WithExtensions(extension.GFM),
		goldmark.WithRendererOptions(rendering.WithUnsafe()))
	uploadID = lazyregexp.New(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// imagesInMarkdown returns the addresses of the images that Markdown shows, which leaves out those in code.
func imagesInMarkdown(markdown string) []string {
	var rendered strings.Builder
	_ = withRawHTML.Convert([]byte(markdown), &rendered) // A Builder never fails.
	return imagesInHTML(rendered.String())
}

func imagesInHTML(page string) (addresses []string) {
	for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
		tag := tokens.Token()
		for _, attribute := range tag.Attr {
			if tag.Data == "img" && attribute.Key == "src" {
				addresses = append(addresses, strings.TrimSpace(attribute.Val))
			}
		}
	}
	return addresses
}

// signedAddressOf returns the one among the signed addresses that has the same upload's ID, or else the address itself.
func signedAddressOf(address string, signed []string) string {
	id := uploadID.FindString(withoutQuery(address))
	for _, candidate := range signed {
		if id != "" && strings.Contains(withoutQuery(candidate), id) {
			return candidate
		}
	}
	return address
}

func withoutQuery(address string) string {
	address, _, _ = strings.Cut(address, "#")
	address, _, _ = strings.Cut(address, "?")
	return address
}
