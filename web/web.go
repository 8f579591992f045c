// Package web assembles the site. It has the middleware that identifies, limits and authorizes each request, and it
// serves the webhook, the probes and the static files. The rest is in the packages pages, api and stream.
package web

import (
	"context"
	"io"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/registry"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/trigger"
	"github.com/handoff/handoff/web/api"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/pages"
	"github.com/handoff/handoff/web/stream"
)

// cataloguePath serves the MCP catalogue without sign-in, once an admin has published it.
const cataloguePath = "/v0.1/servers"

// Options is what the handler serves.
type Options struct {
	Services *app.Services
	// AdminToken is a bearer token that acts as the first admin. Empty switches it off.
	AdminToken string
	// Demo labels every page as part of the demo.
	Demo    bool
	Version string
	Limits  Limits
	// PingQueue reports whether the broker answers.
	PingQueue func(context.Context) error
}

// server holds the middleware that every request passes, and the webhook's handler.
type server struct {
	store    *store.Store
	settings *settings.Settings
	access   *access.Checker
	webhooks *trigger.Webhooks

	adminToken string
	routes     *httpx.Routes
	html       *pages.Renderer
	cookies    *httpx.Cookies
	limiter    limiter
	// largeRequests has an item for each request with a large body that is being served.
	largeRequests chan struct{}
}

// New returns the whole site. Its streams end when their request's context does.
func New(options Options) http.Handler {
	api.ConfigureFrameworks()
	services := options.Services
	s := &server{
		store:      services.Store,
		settings:   services.Settings,
		access:     services.Access,
		webhooks:   services.Webhooks,
		adminToken: options.AdminToken,
		cookies:    &httpx.Cookies{Settings: services.Settings, Demo: options.Demo},
	}
	s.largeRequests = make(chan struct{}, maxLargeRequests)
	s.routes = &httpx.Routes{Fail: s.fail}
	s.html = pages.NewRenderer(services, s.routes, assetPrefix(), options.Version, options.Demo)
	router := s.newRouter(options.Limits)
	adapt := s.routes.Adapt
	limitAddress := adapt(s.limitAddress)

	health := &monitor{store: s.store, pingQueue: options.PingQueue}
	health.routeProbes(router)
	s.routes.Require(http.MethodGet, httpx.MetricsPath, httpx.AdminOnly)
	s.routes.Private.GET(httpx.MetricsPath, health.serveMetrics)

	router.POST("/webhooks/github", adapt(s.limitWebhooks(s.webhook)))
	router.GET("/static/:version/:file", serveAsset)

	// The registry's handler routes by the raw path, in which the slash of a server's name is %2F.
	catalogue := gin.WrapH(registry.Handler(s.settings.PublicCatalogue))
	router.Any(cataloguePath, limitAddress, catalogue)
	router.Any(cataloguePath+"/*server", limitAddress, catalogue)

	streams := &stream.Server{Store: s.store, Admit: s.admitStream, Reauthorize: s.reauthorize}
	pages.Route(s.routes, pages.Config{Services: services, Renderer: s.html, Cookies: s.cookies, Streams: streams})
	openAPI := api.Route(router, s.routes, api.Config{Services: services, Streams: streams, Version: options.Version})
	router.GET("/api/openapi.json", limitAddress, adapt(openAPI))
	return router
}

// newRouter installs the middleware, and creates the public and private groups of s.routes.
func (s *server) newRouter(limits Limits) *gin.Engine {
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false
	s.limiter.configure(router, limits)

	adapt := s.routes.Adapt
	// gin's own report of a panic would print the request, cookies included.
	recovery := gin.CustomRecoveryWithWriter(io.Discard, s.recovered)
	router.Use(countRequest, setSecurityHeaders, recovery, adapt(limitAddressLength), limitReadTime)

	identify := adapt(s.identify)
	limitRate := adapt(s.limitRate)
	notFound := s.refuseWith(http.StatusNotFound, "Nothing is at this address.")
	wrongMethod := s.refuseWith(http.StatusMethodNotAllowed, "This address does not take that method.")
	router.NoRoute(identify, limitRate, notFound)
	router.NoMethod(identify, limitRate, leaveFormAddress, wrongMethod)

	s.routes.Public = router.Group("", identify, limitRate, adapt(s.sameOrigin()), adapt(s.checkRequest))
	s.routes.Private = s.routes.Public.Group("", adapt(s.requireUser), adapt(requireCSRFToken),
		adapt(s.redirectFromFormerName), adapt(s.authorize), adapt(s.actOnce))
	return router
}

// webhook checks the signature of a delivery from GitHub, and schedules the work that it hints at.
func (s *server) webhook(c *gin.Context) error {
	ctx := c.Request.Context()
	secrets, err := s.settings.WebhookSecrets(ctx)
	if err != nil {
		return err
	}
	hint, err := github.ReadWebhook(c.Request, secrets...)
	if err != nil {
		return err
	}
	if err := s.webhooks.Receive(ctx, hint); err != nil {
		return err
	}
	c.JSON(http.StatusAccepted, gin.H{"message": "Accepted."})
	return nil
}
