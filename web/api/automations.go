package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

// AutomationPath has the path parameters that name an automation.
type AutomationPath struct {
	RepositoryPath
	ID string `path:"name" doc:"The automation's ID"`
}

func (h *handlers) routeAutomationAPI(api huma.API) {
	const route = "/api/repos/{owner}/{repo}/automations"
	register(api, operation("GET "+route, httpx.RepoAdmin, http.StatusOK, "List automations"),
		func(ctx context.Context, in *RepositoryPath) (resource.AutomationList, error) {
			return h.resources.ListAutomations(ctx, in.name())
		})
	register(api, operation("POST "+route, httpx.RepoAdmin, http.StatusCreated, "Add an automation"),
		func(ctx context.Context, in *struct {
			RepositoryPath
			Body delegate.AutomationChange
		}) (resource.Automation, error) {
			a, err := h.automations.SaveAutomation(ctx, httpx.VisitorIn(ctx).User, in.name(), "", in.Body)
			return h.describeAutomation(ctx, a, err)
		})
	register(api, operation("PATCH "+route+"/{name}", httpx.RepoAdmin, http.StatusOK, "Change an automation"),
		func(ctx context.Context, in *struct {
			AutomationPath
			Body delegate.AutomationChange
		}) (resource.Automation, error) {
			a, err := h.automations.SaveAutomation(ctx, httpx.VisitorIn(ctx).User, in.name(), in.ID, in.Body)
			return h.describeAutomation(ctx, a, err)
		})
	register(api, operation("POST "+route+"/{name}/run", httpx.RepoAdmin, http.StatusOK, "Run an automation now"),
		func(ctx context.Context, in *AutomationPath) (resource.Automation, error) {
			a, err := h.automations.RunAutomationNow(ctx, httpx.VisitorIn(ctx).User, in.name(), in.ID)
			return h.describeAutomation(ctx, a, err)
		})
	huma.Register(api,
		operation("DELETE "+route+"/{name}", httpx.RepoAdmin, http.StatusNoContent, "Remove an automation"),
		func(ctx context.Context, in *AutomationPath) (*struct{}, error) {
			return nil, h.automations.RemoveAutomation(ctx, in.name(), in.ID)
		})
}

// describeAutomation turns the result of a verb into a response.
func (h *handlers) describeAutomation(ctx context.Context, a store.Automation, err error) (resource.Automation, error) {
	if err != nil {
		return resource.Automation{}, err
	}
	return h.resources.AutomationOf(ctx, a)
}
