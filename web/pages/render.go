package pages

import (
	"crypto/rand"
	"embed"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/app"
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
	routes    *httpx.Routes
	templates *template.Template
	version   string
	demo      bool
}

// NewRenderer parses the templates. The addresses of static files begin with assetPrefix.
// With demo, every page is labelled as part of the demo.
func NewRenderer(services *app.Services, routes *httpx.Routes, assetPrefix, version string, demo bool) *Renderer {
	return &Renderer{
		store:     services.Store,
		access:    services.Access,
		routes:    routes,
		templates: parseTemplates(assetPrefix),
		version:   version,
		demo:      demo,
	}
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
	// ReloadAddress is set on the answer to a form.
	ReloadAddress string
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
	return r.pageAt(c, r.routes.ReloadAddress(c), status, name, title, data)
}

func (r *Renderer) pageAt(c *gin.Context, reloadAddress string, status int, name, title string, data any) error {
	content, err := r.render(name, data)
	if err != nil {
		return err
	}
	return r.fragment(c, status, "layout", layout{
		Title: title, Path: c.Request.URL.Path, Version: r.version,
		Visitor: httpx.VisitorOf(c), Banners: r.banners(c), Content: template.HTML(withOnceKey(content)),
		ReloadAddress: reloadAddress,
	})
}

// withOnceKey gives each form of a page its key, for a browser without scripts. The "csrf" template cannot do that,
// because a live part of a page is sent again whenever its HTML differs.
func withOnceKey(html string) string {
	const csrfInput = `<input type="hidden" name="csrf"`
	onceInput := fmt.Sprintf(`<input type="hidden" name=%q value=%q>`, httpx.OnceField, rand.Text())
	return strings.ReplaceAll(html, csrfInput, onceInput+csrfInput)
}

// ErrorPage responds with a page that says what went wrong.
func (r *Renderer) ErrorPage(c *gin.Context, p *httpx.Problem) error {
	view := struct {
		*httpx.Problem
		// Back is the page of the form that was refused, if any.
		Back        string
		NotAdmitted bool
	}{Problem: p, NotAdmitted: httpx.VisitorOf(c).NotAdmitted}
	if c.Request.Method == http.MethodPost {
		view.Back = httpx.PageOfForm(c)
	}
	return r.pageAt(c, view.Back, p.Status, "error", http.StatusText(p.Status), view)
}
