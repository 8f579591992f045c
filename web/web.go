// Package web serves the pages, the API and the webhook. Handlers parse, call one verb and render.
package web

import (
	"context"
	"html/template"
	"io"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/access"
	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/registry"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/trigger"
)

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

type server struct {
	// Handlers only read from the store and the settings. They write through the verbs of the services below.
	store    *store.Store
	settings *settings.Settings

	access       *access.Checker
	accounts     *access.Accounts
	repositories *admin.Repositories
	values       *admin.Values
	budgets      *admin.Budgets
	models       *admin.Models
	people       *admin.People
	instance     *admin.Instance
	tasks        *delegate.Tasks
	automations  *delegate.Automations
	review       *review.Service
	webhooks     *trigger.Webhooks

	// requirements has the requirement of each private route, by method and path, as in "GET /tasks/:id".
	requirements map[string]requirement

	options   Options
	templates *template.Template
	queueFeed queueFeed
	feeds     feeds
	pulses    pulses
	limiter   limiter
}

func newServer(options Options) *server {
	services := options.Services
	return &server{
		store:        services.Store,
		settings:     services.Settings,
		access:       services.Access,
		accounts:     services.Accounts,
		repositories: services.Repositories,
		values:       services.Values,
		budgets:      services.Budgets,
		models:       services.Models,
		people:       services.People,
		instance:     services.Instance,
		tasks:        services.Tasks,
		automations:  services.Automations,
		review:       services.Review,
		webhooks:     services.Webhooks,
		requirements: map[string]requirement{},
		options:      options,
		templates:    parseTemplates(),
	}
}

// New returns the whole site. Its streams end when their request's context does.
func New(options Options) http.Handler {
	configureFrameworks()
	s := newServer(options)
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

	watched := &monitor{store: s.store, pingQueue: options.PingQueue}
	watched.routeProbes(router)
	router.POST("/webhooks/github", s.handle(s.limitDeliveries(s.webhook)))
	router.GET("/static/:version/:file", serveAsset)

	catalogue := gin.WrapH(
		registry.Handler(s.settings.PublicCatalogue),
	) // It routes by the raw path, in which a name's slash is %2F.
	router.Any(cataloguePath, limitAddress, catalogue)
	router.Any(cataloguePath+"/*server", limitAddress, catalogue)

	public := router.Group("", identify, limitRate, s.handle(checkRequest), s.handle(s.sameOrigin()))
	public.GET("/login", s.handle(s.showLogin))
	public.POST("/login", s.handle(s.signIn))
	public.GET("/login/github", s.handle(s.leaveForGitHub))
	public.GET("/login/github/callback", s.handle(s.returnFromGitHub))

	private := public.Group("", s.handle(s.requireUser), s.handle(requireCSRFToken), s.handle(s.authorize))
	s.requirements["GET "+metricsPath] = adminOnly
	private.GET(metricsPath, watched.serveMetrics)
	s.routePages(private)
	s.routeAPI(router, private)
	return router
}

// addPage registers a private route under one method.
type addPage func(path string, needs requirement, h handler)

func (s *server) pageAdder(pages *gin.RouterGroup, method string) addPage {
	return func(path string, needs requirement, h handler) {
		s.requirements[method+" "+path] = needs
		pages.Handle(method, path, s.handle(h))
	}
}

func (s *server) routePages(pages *gin.RouterGroup) {
	get := s.pageAdder(pages, http.MethodGet)
	post := s.pageAdder(pages, http.MethodPost)
	post("/logout", signedIn, s.signOut)
	get(accountPath, signedIn, s.showAccount)
	post(accountPath, signedIn, s.saveAccount)

	s.routeQueuePages(get, post)

	get(insightsPath, signedIn, s.showInsights)

	get("/tasks/new", newTaskFormUser, s.showNewTask)
	post("/tasks/new", newTaskSubmitter, s.submitTask)
	get("/tasks/new/agents", queriedRepoReader, s.showAgentOptions)
	get("/tasks/:id", taskReader, s.showTask)
	get("/tasks/:id/live", taskReader, s.streamTask)
	s.routeRecordPages(get)
	get("/tasks/:id/log", taskReader, s.showEarlierEntries)
	get("/tasks/:id/diff", taskReader, s.showMoreDiff)
	s.routeReviewPages(get, post)
	get("/tasks/:id/attachments/:attachment", taskReader, s.showAttachment)
	post("/tasks/:id/messages", taskWriter, s.sendMessage)
	post("/tasks/:id/answer", taskWriter, s.sendAnswer)
	post("/tasks/:id/approve-plan", taskWriter, s.approvePlan)
	post("/tasks/:id/approve-push", taskWriter, s.approvePush)
	post("/tasks/:id"+allowRoute, taskAdmin, s.allowAndResume)
	get("/tasks/:id/rewind", taskWriter, s.showRewind)
	post("/tasks/:id/rewind", taskWriter, s.confirmRewind)
	post("/tasks/:id/revert", taskWriter, s.revertAttempt)
	post("/tasks/:id/revert-merged", taskWriter, s.act(s.review.RevertMerged))
	for _, action := range s.taskActions() {
		post("/tasks/:id/"+action.name, taskWriter, s.act(action.do))
	}

	for _, base := range []string{setupPath, settingsPath} {
		get(base, adminOnly, s.showSettings(base))
		for name, save := range s.settingsForms() {
			post(base+"/"+name, adminOnly, s.saveSettings(base, name, save))
		}
	}
	get(settingsPath+"/github/app/callback", adminOnly, s.finishGitHubApp)
	get(settingsPath+suggestedChecksRoute, repoAdmin, s.showSuggestedChecks)
	post(settingsPath+suggestedChecksRoute, repoAdmin, s.acceptCheck)
	for _, level := range policyRoutes {
		for _, tab := range s.tabsOf(level) {
			if tab.show != nil {
				get(level.pages+tab.Path, level.requirement(), s.showTab(level, tab))
			}
			if tab.save != nil {
				post(level.pages+tab.Path, level.requirement(), s.saveTab(level, tab))
			}
		}
	}
}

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
