package pages

import (
	"strings"

	"github.com/handoff/handoff/internal/plainjson"
)

// patcher collects the HTML fragments that bring an open page up to date. The page's script replaces the element
// that has a fragment's ID. After a template fails, the patcher does nothing until take returns the error.
type patcher struct {
	html *Renderer
	// sent has the last HTML of each region, by the name of its template.
	sent    map[string]string
	pending strings.Builder
	err     error
}

func newPatcher(html *Renderer) *patcher { return &patcher{html: html, sent: map[string]string{}} }

// region adds a template that occurs once on the page, unless it renders the same as last time.
func (p *patcher) region(name string, data any) {
	html := p.render(name, data)
	if html != p.sent[name] {
		p.sent[name] = html
		p.pending.WriteString(html)
	}
}

// add adds a template whether or not it has changed.
func (p *patcher) add(name string, data any) { p.pending.WriteString(p.render(name, data)) }

func (p *patcher) render(name string, data any) (html string) {
	if p.err == nil {
		html, p.err = p.html.render(name, data)
	}
	return html
}

// take returns the fragments that were added since the last call, escaped for a JSON string.
func (p *patcher) take() (string, error) {
	defer p.pending.Reset()
	return plainjson.Escape(p.pending.String()), p.err
}
