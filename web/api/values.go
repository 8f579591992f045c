package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/web/internal/httpx"
)

// ValuePath has the path parameters that name a secret or a variable.
type ValuePath struct {
	ScopePath
	Name string `path:"name"`
}

//nolint:lll // A struct tag cannot be split.
type valueChange struct {
	Value      *string   `json:"value,omitempty" doc:"Required for a new one. A secret's is never read back"`
	Visibility *string   `json:"visibility,omitempty" enum:"all,selected" doc:"For an organization: which repositories get it"`
	Selected   *[]string `json:"selected_repositories,omitempty" doc:"Names, with or without the owner. It implies the visibility selected"`
}

type namedValue struct {
	Name       string    `json:"name"`
	Value      *string   `json:"value,omitempty" doc:"Only a variable's"`
	Reaches    string    `json:"reaches" enum:"mcp,shell" doc:"mcp is MCP configuration and nothing else"`
	Visibility string    `json:"visibility,omitempty" enum:"all,selected"`
	Selected   *[]string `json:"selected_repositories,omitempty"`
	UpdatedAt  time.Time `json:"updated_at"`
}

type valueList struct {
	TotalCount int           `json:"total_count"`
	Secrets    *[]namedValue `json:"secrets,omitempty"`
	Variables  *[]namedValue `json:"variables,omitempty"`
}

func namedValueOf(v store.Value) namedValue {
	shown := namedValue{Name: v.Name, Reaches: "shell", UpdatedAt: v.UpdatedAt}
	if settings.OnlyForMCP(v.Name) {
		shown.Reaches = "mcp"
	}
	if !v.Secret {
		shown.Value = &v.Text
	}
	if v.Selected != nil {
		shown.Visibility = "selected"
		shown.Selected = &v.Selected
	} else if !v.Scope.IsRepository() {
		shown.Visibility = "all"
	}
	return shown
}

func (h *handlers) routeValueAPI(api huma.API, level httpx.Level, secret bool) {
	kind := store.ValueKind(secret)
	one := "/" + kind + "s/{name}"
	register(api, scopedOperation(level, "GET /"+kind+"s", http.StatusOK, "List the "+kind+"s"),
		func(ctx context.Context, in *ScopePath) (valueList, error) {
			values, err := h.values.Values(ctx, in.scope, secret)
			list := httpx.ListOf(values, namedValueOf)
			if secret {
				return valueList{TotalCount: len(list), Secrets: &list}, err
			}
			return valueList{TotalCount: len(list), Variables: &list}, err
		})
	register(api, scopedOperation(level, "GET "+one, http.StatusOK, "Get a "+kind),
		func(ctx context.Context, in *ValuePath) (namedValue, error) {
			value, err := h.values.Value(ctx, in.scope, secret, in.Name)
			return namedValueOf(value), err
		})
	register(api, scopedOperation(level, "PUT "+one, http.StatusOK, "Set a "+kind),
		func(ctx context.Context, in *struct {
			ValuePath
			Body valueChange
		}) (namedValue, error) {
			change := admin.ValueChange{
				Name:     in.Name,
				Secret:   secret,
				Text:     in.Body.Value,
				Selected: in.Body.Selected,
			}
			if in.Body.Visibility != nil {
				change.AllRepositories = new(*in.Body.Visibility == "all")
			}
			value, err := h.values.SetValue(ctx, in.scope, change)
			return namedValueOf(value), err
		})
	huma.Register(api, scopedOperation(level, "DELETE "+one, http.StatusNoContent, "Remove a "+kind),
		func(ctx context.Context, in *ValuePath) (*struct{}, error) {
			return nil, h.values.RemoveValue(ctx, in.scope, secret, in.Name)
		})
}
