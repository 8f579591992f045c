package api

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/web/internal/httpx"
)

type modelPrice struct {
	_          struct{} `nullable:"true"`
	Input      *float64 `json:"input,omitempty" doc:"Dollars for a million tokens"`
	Output     *float64 `json:"output,omitempty"`
	CacheRead  *float64 `json:"cache_read,omitempty" doc:"Follows the input price if left out"`
	CacheWrite *float64 `json:"cache_write,omitempty" doc:"Follows the input price if left out"`
}

type modelAnswer struct {
	Name            string      `json:"name" doc:"What a task gives as its model"`
	Provider        string      `json:"provider"`
	Model           string      `json:"model" doc:"The provider's name for it"`
	BaseURL         string      `json:"base_url,omitempty" doc:"Only for admins"`
	ContextWindow   int         `json:"context_window"`
	Default         bool        `json:"default"`
	FromEnvironment bool        `json:"from_environment"`
	Price           *modelPrice `json:"price" doc:"Null if it is unknown"`
	ListPrice       bool        `json:"list_price" doc:"The price is the published one, and not an admin's"`
	MaxOutputTokens int         `json:"max_output_tokens,omitempty"`
	Effort          string      `json:"effort,omitempty"`
	Efforts         []string    `json:"efforts,omitempty" doc:"The levels that the model is known to take"`
	SeesImages      bool        `json:"sees_images"`
	Fallback        string      `json:"fallback,omitempty"`
	Cloud           string      `json:"cloud,omitempty"`
}

type modelList struct {
	Models []modelAnswer `json:"models"`
}

//nolint:lll // A struct tag cannot be split.
type modelChange struct {
	Name            string      `json:"name" required:"false" doc:"A new model goes by the provider's name if this is left out"`
	Provider        *string     `json:"provider,omitempty"`
	Model           *string     `json:"model,omitempty"`
	BaseURL         *string     `json:"base_url,omitempty"`
	APIKey          *string     `json:"api_key,omitempty" doc:"Never read back. Another provider or base URL needs it again"`
	ContextWindow   *int        `json:"context_window,omitempty"`
	Price           *modelPrice `json:"price,omitempty" doc:"Replaces the whole price; {} leaves the list price, if there is one"`
	MaxOutputTokens *int        `json:"max_output_tokens,omitempty" doc:"0 leaves it to the catalogue"`
	Effort          *string     `json:"effort,omitempty" doc:"none, minimal, low, medium, high, xhigh or max; empty for the model's default"`
	Images          *string     `json:"images,omitempty" doc:"on or off; empty leaves it to the catalogue"`
	Fallback        *string     `json:"fallback,omitempty" doc:"The name of the model that takes over when this one is unavailable"`
	Cloud           *string     `json:"cloud,omitempty" doc:"bedrock, vertex or azure, to sign in with the machine's credentials"`
	Headers         *string     `json:"headers,omitempty" doc:"Lines such as X-Team: payments. Never read back. Another base URL needs them again"`
	Default         bool        `json:"default,omitempty" doc:"True makes it the default"`
}

func (m modelChange) change() admin.ModelChange {
	change := admin.ModelChange{
		Provider:        m.Provider,
		Model:           m.Model,
		BaseURL:         m.BaseURL,
		APIKey:          m.APIKey,
		ContextWindow:   m.ContextWindow,
		MaxOutputTokens: m.MaxOutputTokens,
		Effort:          m.Effort,
		Images:          m.Images,
		Fallback:        m.Fallback,
		Cloud:           m.Cloud,
		Headers:         m.Headers,
		MakeDefault:     m.Default,
	}
	if p := m.Price; p != nil {
		change.Price = &admin.PriceChange{
			Input:      p.Input,
			Output:     p.Output,
			CacheRead:  p.CacheRead,
			CacheWrite: p.CacheWrite,
		}
	}
	return change
}

// routeModelAPI takes a model's name in the body or the query and not in the path, because many names have a slash.
func (h *handlers) routeModelAPI(api huma.API) {
	register(api, operation("GET /api/models", httpx.SignedIn, http.StatusOK, "List the models"),
		func(ctx context.Context, _ *struct{}) (modelList, error) { return h.listModels(ctx) })
	type modelVerb func(context.Context, string, admin.ModelChange) (settings.Model, error)
	save := func(route string, status int, summary string, verb modelVerb) {
		register(api, operation(route, httpx.AdminOnly, status, summary),
			func(ctx context.Context, in *struct{ Body modelChange }) (modelAnswer, error) {
				saved, err := verb(ctx, in.Body.Name, in.Body.change())
				if err != nil {
					return modelAnswer{}, err
				}
				all, err := h.listModels(ctx)
				if i := slices.IndexFunc(all.Models, func(m modelAnswer) bool { return saved.Is(m.Name) }); i >= 0 {
					return all.Models[i], err
				}
				return modelAnswer{}, err
			})
	}
	save("POST /api/models", http.StatusCreated, "Add a model", h.models.AddModel)
	save("PATCH /api/models", http.StatusOK, "Change a model", h.models.ChangeModel)
	huma.Register(api, operation("DELETE /api/models", httpx.AdminOnly, http.StatusNoContent, "Remove a model"),
		func(ctx context.Context, in *struct {
			Name string `query:"name" required:"true"`
		}) (*struct{}, error) {
			return nil, h.models.RemoveModel(ctx, strings.TrimSpace(in.Name))
		})
}

func (h *handlers) listModels(ctx context.Context) (modelList, error) {
	models, err := h.settings.Models(ctx)
	if err != nil {
		return modelList{}, err
	}
	own, err := h.settings.OwnPrices(ctx)
	return modelList{httpx.ListOf(models, func(m settings.Model) modelAnswer {
		out := modelAnswer{
			Name:            m.Name(),
			Provider:        m.Provider,
			Model:           m.Model,
			ContextWindow:   m.Window(),
			Default:         m.Is(models[0].Name()),
			FromEnvironment: m.FromEnv,
			ListPrice:       own.Of(m.Name()) == nil && m.ListPrice() != nil,
			MaxOutputTokens: m.OutputLimit(),
			Effort:          m.Effort,
			Efforts:         m.EffortLevels(),
			SeesImages:      m.SeesImages(),
			Cloud:           m.Cloud,
		}
		if fallback, found := settings.Pick(models, m.Fallback); found {
			out.Fallback = fallback.Name()
		}
		if httpx.VisitorIn(ctx).IsAdmin {
			out.BaseURL = m.BaseURL
		}
		if p := cmp.Or(own.Of(m.Name()), m.ListPrice()); p != nil {
			out.Price = &modelPrice{
				Input: new(p.Input.InDollars()), Output: new(p.Output.InDollars()),
				CacheRead: new(p.CacheRead.InDollars()), CacheWrite: new(p.CacheWrite.InDollars()),
			}
		}
		return out
	})}, err
}
