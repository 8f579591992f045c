// Package web serves the pages, the API and the webhook. Handlers parse, call one verb and render.
package web

import (
	"context"
	"html/template"
	"io"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/registry"
)

// Options is what the handler serves.
type Options struct {
	Service *delegate.Service
	// AdminToken is a bearer token that acts as the first admin. Empty switches it off.
	AdminToken string
	// Demo labels every page as part of the demo.
	Demo    bool
	Version string
	Limits  Limits
	// PingQueue reports whether the broker answers.
	PingQueue func(context.Context) error
}

type server struct {
	*delegate.Service
	options   Options
	templates *template.Template
	queueFeed queueFeed
	feeds     feeds
	pulses    pulses
	limiter   limiter
}

// New returns the whole site. Its streams end when their request's context does.
func New(options Options) http.Handler {
	configureFrameworks()
	s := &server{Service: options.Service, options: options, templates: parseTemplates()}
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false
	s.limiter.configure(router, options.Limits)
	// gin's own report of a panic would print the request, cookies included.
	router.Use(countRequest, setSecurityHeaders, gin.CustomRecoveryWithWriter(io.Discard, s.recovered),
		s.handle(limitAddressLength), limitReadTime)
	identify := s.handle(s.identify)
	limitRate := s.handle(s.limitRate)
	limitAddress := s.handle(s.limitAddress)
	router.NoRoute(identify, limitRate, s.refuse(http.StatusNotFound, "Nothing is at this address."))
	router.NoMethod(identify, limitRate,
		s.refuse(http.StatusMethodNotAllowed, "This address does not take that method."))

	watched := &monitor{store: s.Store, pingQueue: options.PingQueue}
	watched.routeProbes(router)
	router.POST("/webhooks/github", s.handle(s.limitDeliveries(s.webhook)))
	router.GET("/static/:version/:file", serveAsset)

	catalogue := gin.WrapH(
		registry.Handler(s.Settings.PublicCatalogue),
	) // It routes by the raw path, in which a name's slash is %2F.
	router.Any(cataloguePath, limitAddress, catalogue)
	router.Any(cataloguePath+"/*server", limitAddress, catalogue)

	public := router.Group("", identify, limitRate, s.handle(checkRequest), s.handle(s.sameOrigin()))
	public.GET("/login", s.handle(s.showLogin))
	public.POST("/login", s.handle(s.signIn))
	public.GET("/login/github", s.handle(s.leaveForGitHub))
	public.GET("/login/github/callback", s.handle(s.returnFromGitHub))

	private := public.Group("", s.handle(s.requireUser), s.handle(requireCSRFToken), s.handle(s.authorize))
	private.GET(metricsPath, watched.serveMetrics)
	s.routePages(private)
	s.routeAPI(router, private)
	return router
}

func (s *server) routePages(pages *gin.RouterGroup) {
	get := func(path string, h handler) { pages.GET(path, s.handle(h)) }
	post := func(path string, h handler) { pages.POST(path, s.handle(h)) }
	post("/logout", s.signOut)
	get(accountPath, s.showAccount)
	post(accountPath, s.saveAccount)

	s.routeQueuePages(get, post)

	get(insightsPath, s.showInsights)

	get("/tasks/new", s.showNewTask)
	post("/tasks/new", s.submitTask)
	get("/tasks/new/agents", s.showAgentOptions)
	get("/tasks/:id", s.showTask)
	get("/tasks/:id/live", s.streamTask)
	s.routeRecordPages(get)
	get("/tasks/:id/log", s.showEarlierEntries)
	get("/tasks/:id/diff", s.showMoreDiff)
	s.routeReviewPages(get, post)
	get("/tasks/:id/attachments/:attachment", s.showAttachment)
	post("/tasks/:id/messages", s.sendMessage)
	post("/tasks/:id/answer", s.sendAnswer)
	post("/tasks/:id/approve-plan", s.approvePlan)
	post("/tasks/:id/approve-push", s.approvePush)
	post("/tasks/:id"+allowRoute, s.allowAndResume)
	get("/tasks/:id/rewind", s.showRewind)
	post("/tasks/:id/rewind", s.confirmRewind)
	post("/tasks/:id/revert", s.revertAttempt)
	post("/tasks/:id/revert-merged", s.act(s.RevertMerged))
	for _, action := range s.taskActions() {
		post("/tasks/:id/"+action.name, s.act(action.do))
	}

	for _, base := range []string{setupPath, settingsPath} {
		get(base, s.showSettings(base))
		for name, save := range s.settingsForms() {
			post(base+"/"+name, s.saveSettings(base, name, save))
		}
	}
	get(settingsPath+"/github/app/callback", s.finishGitHubApp)
	get(settingsPath+suggestedChecksRoute, s.showSuggestedChecks)
	post(settingsPath+suggestedChecksRoute, s.acceptCheck)
	for _, level := range policyRoutes {
		for _, tab := range s.tabsOf(level) {
			if tab.show != nil {
				get(level.pages+tab.Path, s.showTab(level, tab))
			}
			if tab.save != nil {
				post(level.pages+tab.Path, s.saveTab(level, tab))
			}
		}
	}
}

func (s *server) webhook(c *gin.Context) error {
	if err := s.ReceiveWebhook(c.Request); err != nil {
		return err
	}
	c.JSON(http.StatusAccepted, gin.H{"message": "Accepted."})
	return nil
}
