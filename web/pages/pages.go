// Package pages serves the HTML pages. There is a type of handlers for each part of the site, and its route method
// lists the addresses with the permission that each needs. Handlers read the store, but write only through the verbs
// of the services.
package pages

import (
	"github.com/handoff/handoff/internal/app"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
	"github.com/handoff/handoff/web/stream"
)

// Config is what the pages depend on.
type Config struct {
	Services *app.Services
	Renderer *Renderer
	Cookies  *httpx.Cookies
	Streams  *stream.Server
}

// Route registers every page.
func Route(routes *httpx.Routes, config Config) {
	services := config.Services
	html := config.Renderer
	resources := resource.New(services)

	taskPage := &taskHandlers{
		memories:  services.Memories,
		store:     services.Store,
		tasks:     services.Tasks,
		review:    services.Review,
		resources: resources,
		html:      html,
	}
	taskPage.feeds = stream.NewFeeds(config.Streams, taskPage.newLiveRenderer)
	taskPage.route(routes)

	reviewPages := &reviewHandlers{
		store:     services.Store,
		review:    services.Review,
		resources: resources,
		html:      html,
		taskPage:  taskPage,
		cookies:   config.Cookies,
		streams:   config.Streams,
	}
	reviewPages.route(routes)

	newTask := &newTaskHandlers{
		store:     services.Store,
		tasks:     services.Tasks,
		resources: resources,
		html:      html,
	}
	newTask.route(routes)

	queue := &queueHandlers{
		store:     services.Store,
		access:    services.Access,
		tasks:     services.Tasks,
		resources: resources,
		html:      html,
		taskPage:  taskPage,
		streams:   config.Streams,
		queueFeed: &stream.QueueFeed{},
	}
	queue.route(routes)

	insights := &insightHandlers{
		access: services.Access,
		tasks:  services.Tasks,
		html:   html,
	}
	insights.route(routes)

	tabs := &tabHandlers{
		store:        services.Store,
		settings:     services.Settings,
		repositories: services.Repositories,
		values:       services.Values,
		budgets:      services.Budgets,
		people:       services.People,
		instance:     services.Instance,
		tasks:        services.Tasks,
		automations:  services.Automations,
		resources:    resources,
		html:         html,
	}
	tabs.route(routes)

	memories := &memoryHandlers{memories: services.Memories, tabs: tabs}
	memories.route(routes)

	evals := &evalHandlers{evals: services.Evals, tabs: tabs}
	evals.route(routes)

	general := &settingsHandlers{
		settings:     services.Settings,
		accounts:     services.Accounts,
		repositories: services.Repositories,
		models:       services.Models,
		instance:     services.Instance,
		resources:    resources,
		html:         html,
		tabs:         tabs,
	}
	general.route(routes)

	account := &accountHandlers{
		store:    services.Store,
		settings: services.Settings,
		access:   services.Access,
		accounts: services.Accounts,
		html:     html,
		cookies:  config.Cookies,
		demo:     html.demo,
	}
	account.route(routes)
}
