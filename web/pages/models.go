package pages

import (
	"cmp"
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
	// Price is the admin's own if HasOwnPrice, and otherwise the list price. It is nil if it is unknown.
	Price                     *task.Price
	HasOwnPrice               bool
	IsDefault, CanMakeDefault bool
	Form                      *form
}

func (h *settingsHandlers) modelViews(c *gin.Context, models []settings.Model) ([]modelView, error) {
	prices, err := h.settings.OwnPrices(c.Request.Context())
	views := make([]modelView, len(models))
	for i, m := range models {
		fallback, _ := settings.Pick(models, m.Fallback)
		m.Fallback = fallback.Name()
		own := prices.Of(m.Name())
		edit := newForm(c, fmt.Sprint("model-", i), modelValues(m, own))
		offerModelChoices(edit, slices.Delete(slices.Clone(models), i, i+1))
		views[i] = modelView{
			Model:          m,
			Price:          cmp.Or(own, m.ListPrice()),
			HasOwnPrice:    own != nil,
			IsDefault:      i == 0,
			CanMakeDefault: i > 0 && !models[0].FromEnv,
			Form:           edit,
		}
	}
	return views, err
}

// modelValues fills a model's form. It leaves out what Handoff works out by itself, so that saving the form does not
// turn that into a setting.
func modelValues(m settings.Model, own *task.Price) url.Values {
	values := url.Values{
		"provider": {m.Provider}, "model": {m.Model}, "base_url": {m.BaseURL}, "cloud": {m.Cloud},
		"effort": {m.Effort}, "images": {m.Images}, "fallback": {m.Fallback},
	}
	limits := map[string]int{"context_window": m.ContextWindow, "max_output_tokens": m.MaxOutputTokens}
	for name, tokens := range limits {
		if tokens != 0 {
			values.Set(name, strconv.Itoa(tokens))
		}
	}
	if own == nil {
		return values
	}
	values.Set("price.input", own.Input.Exact())
	values.Set("price.output", own.Output.Exact())
	read, write := m.CachePrices(own.Input)
	if own.CacheRead != read {
		values.Set("price.cache_read", own.CacheRead.Exact())
	}
	if own.CacheWrite != write {
		values.Set("price.cache_write", own.CacheWrite.Exact())
	}
	return values
}

func offerModelChoices(f *form, fallbacks []settings.Model) {
	f.choices["provider"] = model.Providers
	f.choices["cloud"] = append([]string{""}, model.Clouds...)
	f.choices["images"] = []string{"", model.ImagesOn, model.ImagesOff}
	f.choices["fallback"] = []string{""}
	for _, m := range fallbacks {
		f.choices["fallback"] = append(f.choices["fallback"], m.Name())
	}
	f.labels = map[string]map[string]string{
		"cloud": {
			"": "None", model.Bedrock: "Amazon Bedrock", model.Vertex: "Google Vertex AI",
			model.Azure: "Azure, with Entra ID",
		},
		"images":   {"": "Unless it is known not to", model.ImagesOn: "Yes", model.ImagesOff: "No"},
		"fallback": {"": "None"},
	}
	offerEfforts(f, "The model's default")
}

func offerEfforts(f *form, unset string) {
	f.choices["effort"] = append([]string{""}, model.Efforts...)
	f.labels["effort"] = map[string]string{"": unset}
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
		defaults = append(defaults, model.Config{Provider: provider}.WithDefaults().Model)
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
		change.MaxOutputTokens = new(postedNumber[int](c, "max_output_tokens"))
		change.Effort = new(c.PostForm("effort"))
		change.Images = new(c.PostForm("images"))
		change.Cloud = new(c.PostForm("cloud"))
		change.Fallback = new(c.PostForm("fallback"))
	}
	if headers := strings.TrimSpace(c.PostForm("headers")); headers != "" || c.PostForm("remove_headers") != "" {
		change.Headers = &headers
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
