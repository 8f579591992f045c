package pages

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

// modelView is a model on the settings page, with the form that edits it.
type modelView struct {
	settings.Model
	Price                     *task.Price
	IsDefault, CanMakeDefault bool
	Form                      *form
}

func (h *settingsHandlers) modelViews(c *gin.Context, models []settings.Model) ([]modelView, error) {
	prices, err := h.settings.Prices(c.Request.Context())
	views := make([]modelView, len(models))
	for i, m := range models {
		price := prices.Of(m.Name())
		values := url.Values{"provider": {m.Provider}, "model": {m.Model}, "base_url": {m.BaseURL}}
		if m.ContextWindow != 0 {
			values.Set("context_window", strconv.Itoa(m.ContextWindow))
		}
		if price != nil {
			amounts := map[string]task.Money{
				"input": price.Input, "output": price.Output, "cache_read": price.CacheRead,
				"cache_write": price.CacheWrite,
			}
			for name, amount := range amounts {
				values.Set("price."+name, amount.Exact())
			}
		}
		edit := newForm(c, fmt.Sprint("model-", i), values)
		edit.choices["provider"] = model.Providers
		views[i] = modelView{
			Model:          m,
			Price:          price,
			IsDefault:      i == 0,
			CanMakeDefault: i > 0 && !models[0].FromEnv,
			Form:           edit,
		}
	}
	return views, err
}

// sentForm returns the form on the settings page that sent the request.
func (v settingsView) sentForm(c *gin.Context, name string) *form {
	i := slices.IndexFunc(v.ModelViews, func(m modelView) bool { return m.Is(c.PostForm("name")) })
	if name == "edit-model" && i >= 0 {
		return v.ModelViews[i].Form
	}
	return v.Forms[name]
}

func modelHint() string {
	var defaults []string
	for _, provider := range model.Providers {
		defaults = append(defaults, model.DefaultModel(provider))
	}
	return "Leave empty for " + strings.Join(slices.Compact(defaults), " or ") + "."
}

func postedModel(c *gin.Context) admin.ModelChange {
	change := admin.ModelChange{Price: &admin.PriceChange{
		Input: postedDollars(c, "price.input"), Output: postedDollars(c, "price.output"),
		CacheRead: postedDollars(c, "price.cache_read"), CacheWrite: postedDollars(c, "price.cache_write"),
	}}
	// The form of a model that the environment sets has only price fields.
	if provider, sent := c.GetPostForm("provider"); sent {
		change.Provider = &provider
		change.Model = new(c.PostForm("model"))
		change.BaseURL = new(c.PostForm("base_url"))
		change.APIKey = new(c.PostForm("api_key"))
		change.ContextWindow = new(postedNumber[int](c, "context_window"))
	}
	return change
}

// postedDollars returns nil for an empty field. Text that is not a number gives -1, which the verb then refuses as out
// of range.
func postedDollars(c *gin.Context, name string) *float64 {
	text := strings.TrimSpace(c.PostForm(name))
	if text == "" {
		return nil
	}
	amount, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err != nil {
		amount = -1
	}
	return &amount
}

func saveModelWith(save func(context.Context, string, admin.ModelChange) (settings.Model, error)) httpx.Handler {
	return func(c *gin.Context) error {
		_, err := save(c.Request.Context(), c.PostForm("name"), postedModel(c))
		return err
	}
}

func (h *settingsHandlers) makeModelDefault(c *gin.Context) error {
	_, err := h.models.ChangeModel(c.Request.Context(), c.PostForm("model"), admin.ModelChange{MakeDefault: true})
	return err
}
