package web

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/store"
)

type automation struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	Prompt     string    `json:"prompt"`
	Cron       string    `json:"cron"`
	TimeZone   string    `json:"time_zone"`
	BaseRef    string    `json:"base_ref"`
	Model      string    `json:"model"`
	Agent      string    `json:"custom_agent"`
	Paused     bool      `json:"paused"`
	NextAt     time.Time `json:"next_run_at,omitzero" required:"false"`
	LastAt     time.Time `json:"last_run_at,omitzero" required:"false"`
	LastTaskID string    `json:"last_task_id"`
	Skipped    string    `json:"last_skipped" doc:"Why the last run started no task, or empty"`
}

func automationOf(a store.Automation) automation {
	return automation{
		a.ID,
		a.Name,
		a.Prompt,
		a.Cron,
		a.TimeZone,
		a.BaseRef,
		a.Model,
		a.Agent,
		a.Paused,
		a.NextAt,
		a.LastAt,
		a.LastTaskID,
		a.Skipped,
	}
}

type automationList struct {
	Automations []automation `json:"automations"`
}

// AutomationPath is part of other inputs.
type AutomationPath struct {
	RepositoryPath
	ID string `path:"name" doc:"The automation's ID"`
}

func (s *server) listAutomations(ctx context.Context, name string) (automationList, error) {
	repo, err := s.repositories.Repository(ctx, name)
	if err != nil {
		return automationList{}, err
	}
	all, err := s.store.Automations(ctx, repo.Name)
	return automationList{listOf(all, automationOf)}, err
}

func (s *server) routeAutomationAPI(api huma.API) {
	const route = "/api/repos/{owner}/{repo}/automations"
	shown := func(a store.Automation, err error) (automation, error) { return automationOf(a), err }
	register(api, operation("GET "+route, repoAdmin, http.StatusOK, "List automations"),
		func(ctx context.Context, in *RepositoryPath) (automationList, error) {
			return s.listAutomations(ctx, in.name())
		})
	register(api, operation("POST "+route, repoAdmin, http.StatusCreated, "Add an automation"),
		func(ctx context.Context, in *struct {
			RepositoryPath
			Body delegate.AutomationChange
		}) (automation, error) {
			return shown(s.automations.SaveAutomation(ctx, visitorIn(ctx).User, in.name(), "", in.Body))
		})
	register(api, operation("PATCH "+route+"/{name}", repoAdmin, http.StatusOK, "Change an automation"),
		func(ctx context.Context, in *struct {
			AutomationPath
			Body delegate.AutomationChange
		}) (automation, error) {
			return shown(s.automations.SaveAutomation(ctx, visitorIn(ctx).User, in.name(), in.ID, in.Body))
		})
	register(api, operation("POST "+route+"/{name}/run", repoAdmin, http.StatusOK, "Run an automation now"),
		func(ctx context.Context, in *AutomationPath) (automation, error) {
			return shown(s.automations.RunAutomationNow(ctx, visitorIn(ctx).User, in.name(), in.ID))
		})
	huma.Register(api, operation("DELETE "+route+"/{name}", repoAdmin, http.StatusNoContent, "Remove an automation"),
		func(ctx context.Context, in *AutomationPath) (*struct{}, error) {
			return nil, s.automations.RemoveAutomation(ctx, in.name(), in.ID)
		})
}

type automationsView struct {
	*tabView
	automationList
	Form *form
}

func (s *server) automationsTab(c *gin.Context, v *tabView) (any, error) {
	list, err := s.listAutomations(c.Request.Context(), string(v.Scope))
	values := url.Values{"cron": {"0 9 * * mon"}, "time_zone": {"UTC"}}
	for _, a := range list.Automations {
		if a.ID == c.Query("edit") {
			values = url.Values{
				"id": {a.ID}, "name": {a.Name}, "prompt": {a.Prompt}, "cron": {a.Cron}, "time_zone": {a.TimeZone},
				"base_ref": {a.BaseRef}, "model": {a.Model}, "custom_agent": {a.Agent},
			}
		}
	}
	return automationsView{v, list, v.restore(c, newForm(c, "automation", values))}, err
}

func (s *server) saveAutomation(c *gin.Context, v *tabView) (err error) {
	ctx := c.Request.Context()
	by := visitorOf(c).User
	repo := string(v.Scope)
	id := c.PostForm("id")
	posted := func(name string) *string { return new(c.PostForm(name)) }
	switch v.action {
	case "remove":
		return s.automations.RemoveAutomation(ctx, repo, id)
	case "run":
		a, err := s.automations.RunAutomationNow(ctx, by, repo, id)
		v.next = "/tasks/" + a.LastTaskID
		return err
	case "pause", "resume":
		_, err = s.automations.SaveAutomation(ctx, by, repo, id,
			delegate.AutomationChange{Paused: new(v.action == "pause")})
	default:
		_, err = s.automations.SaveAutomation(ctx, by, repo, id, delegate.AutomationChange{
			Name: posted("name"), Prompt: posted("prompt"), Cron: posted("cron"), TimeZone: posted("time_zone"),
			BaseRef: posted("base_ref"), Model: posted("model"), Agent: posted("custom_agent"),
		})
	}
	return err
}
