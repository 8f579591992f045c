package pages

import (
	"embed"
	"html/template"
	"log/slog"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

//go:embed templates
var templateFiles embed.FS

// Renderer turns templates into pages, and into fragments of pages.
type Renderer struct {
	store     *store.Store
	access    *access.Checker
	templates *template.Template
	version   string
	demo      bool
}

// NewRenderer parses the templates. The addresses of static files begin with assetPrefix.
// With demo, every page is labelled as part of the demo.
func NewRenderer(db *store.Store, checker *access.Checker, assetPrefix, version string, demo bool) *Renderer {
	return &Renderer{store: db, access: checker, templates: parseTemplates(assetPrefix), version: version, demo: demo}
}

func parseTemplates(assetPrefix string) *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"asset":     func(name string) string { return assetPrefix + name },
		"markdown":  newMarkdown(),
		"terminal":  terminal,
		"reveal":    reveal,
		"arguments": argumentsOf,
		"ago":       ago,
		"count":     task.Count,
		"phase":     phaseLabel,
		"status":    statusOf,
		"indent":    indent,
		"grouped":   task.Grouped,
		"short":     task.Short,

		"attachedTo":       attachedTo,
		"attachmentLimits": attachmentLimits,
	}).ParseFS(templateFiles, "templates/*.html"))
}

// layout is what surrounds every page.
type layout struct {
	Title, Path, Version string
	Visitor              httpx.Visitor
	Banners              banners
	Content              template.HTML
}

// InSettings reports whether the page is one of those under Settings.
func (l layout) InSettings() bool { return strings.HasPrefix(l.Path+"/", httpx.SettingsPath+"/") }

// banners are the warnings at the top of every page.
type banners struct {
	Demo, Unsandboxed, NoWorker bool
	Problems                    []string
	Doubt                       access.Doubt
}

// banners logs a failure and does not return it, because the error page has banners too.
func (r *Renderer) banners(c *gin.Context) banners {
	ctx := c.Request.Context()
	v := httpx.VisitorOf(c)
	shown := banners{Demo: r.demo, Doubt: r.access.DoubtAbout(v.User)}
	signedIn := v.SignedIn()
	workers, err := r.store.Workers(ctx)
	if err != nil && ctx.Err() == nil {
		slog.Error("listing the workers failed", "error", err)
	}
	shown.NoWorker = signedIn && err == nil && len(workers) == 0
	for _, worker := range workers {
		shown.Unsandboxed = shown.Unsandboxed || worker.Unsandboxed
		if v.IsAdmin && worker.Problem != "" && !slices.Contains(shown.Problems, worker.Problem) {
			shown.Problems = append(shown.Problems, worker.Problem)
		}
	}
	return shown
}

func (r *Renderer) render(name string, data any) (string, error) {
	var html strings.Builder
	err := r.templates.ExecuteTemplate(&html, name, data)
	return html.String(), err
}

// fragment responds with one template. It renders into memory first, so a failure sends no partial HTML.
func (r *Renderer) fragment(c *gin.Context, status int, name string, data any) error {
	html, err := r.render(name, data)
	if err != nil {
		return err
	}
	c.Data(status, "text/html; charset=utf-8", []byte(html))
	return nil
}

// Page responds with a template inside the site's layout.
func (r *Renderer) Page(c *gin.Context, status int, name, title string, data any) error {
	content, err := r.render(name, data)
	if err != nil {
		return err
	}
	return r.fragment(c, status, "layout", layout{
		Title: title, Path: c.Request.URL.Path, Version: r.version,
		Visitor: httpx.VisitorOf(c), Banners: r.banners(c), Content: template.HTML(content),
	})
}
