package web

import (
	"context"
	"html/template"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/task"
)

func parseTemplates() *template.Template {
	prefix := assetPrefix()
	return template.Must(template.New("").Funcs(template.FuncMap{
		"asset":     func(name string) string { return prefix + name },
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
	}).ParseFS(files, "templates/*.html"))
}

// frame is what surrounds every page.
type frame struct {
	Title, Path, Version string
	Visitor              visitor
	Banners              banners
	Content              template.HTML
}

// InSettings reports whether the page is one of those under Settings.
func (f frame) InSettings() bool { return strings.HasPrefix(f.Path+"/", settingsPath+"/") }

type banners struct {
	Demo, Unsandboxed, NoWorker bool
	Problems                    []string
}

func (s *server) banners(c *gin.Context) banners {
	return s.bannersFor(c.Request.Context(), visitorOf(c))
}

// bannersFor cannot fail, because the error page has them too.
func (s *server) bannersFor(ctx context.Context, v visitor) banners {
	shown := banners{Demo: s.options.Demo}
	signedIn := v.SignedIn()
	workers, err := s.store.Workers(ctx)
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

func (s *server) render(name string, data any) (string, error) {
	var html strings.Builder
	err := s.templates.ExecuteTemplate(&html, name, data)
	return html.String(), err
}

// fragment answers with one template, or with nothing if that fails half-way.
func (s *server) fragment(c *gin.Context, status int, name string, data any) error {
	html, err := s.render(name, data)
	if err == nil {
		c.Data(status, "text/html; charset=utf-8", []byte(html))
	}
	return err
}

func (s *server) page(c *gin.Context, status int, name, title string, data any) error {
	content, err := s.render(name, data)
	if err != nil {
		return err
	}
	return s.fragment(c, status, "layout", frame{
		Title: title, Path: c.Request.URL.Path, Version: s.options.Version,
		Visitor: visitorOf(c), Banners: s.banners(c), Content: template.HTML(content),
	})
}

func redirect(c *gin.Context, path string) {
	c.Redirect(http.StatusSeeOther, path)
	c.Abort()
}
