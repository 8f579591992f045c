package pages

import (
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/untrusted"
)

type valuesView struct {
	*tabView
	Groups []valueGroup
}

// valueGroup is a scope's secrets, or its variables.
type valueGroup struct {
	Kind, Title string
	Secret      bool
	Rows        []valueRow
	Form        *form
}

type valueRow struct {
	store.Value
	// Inherited means that the value is the organization's. Overridden means that the repository has its own value of
	// that name.
	Inherited, Overridden bool
}

// OnlyForMCP reports whether only MCP configuration gets the value, and not the shell.
func (r valueRow) OnlyForMCP() bool { return settings.OnlyForMCP(r.Name) }

// Preview is the start of a variable's text.
func (r valueRow) Preview() string {
	return untrusted.Line(strings.ReplaceAll(r.Text, "\n", " ⏎ "), 120)
}

// SharedWith says which of an organization's repositories get the value.
func (r valueRow) SharedWith() string {
	switch {
	case r.Selected == nil:
		return "All repositories"
	case len(r.Selected) == 0:
		return "No repository"
	}
	return "Only " + untrusted.Line(strings.Join(r.Selected, ", "), 200)
}

// Limits returns the largest number of values, the largest size of one in KB, and their largest total size in KB.
func (valuesView) Limits() []int {
	return []int{admin.MaxValues, admin.MaxValueBytes >> 10, admin.MaxValuesBytes >> 10}
}

func (h *tabHandlers) valuesTab(c *gin.Context, v *tabView) (any, error) {
	values, err := h.values.OfferedValues(c.Request.Context(), v.Scope)
	view := valuesView{v, []valueGroup{{Title: "Secrets", Secret: true}, {Title: "Variables"}}}
	for i := range view.Groups {
		group := &view.Groups[i]
		group.Kind = store.ValueKind(group.Secret)
		start := url.Values{}
		if group.Secret {
			start.Set("name", c.Query("add"))
		}
		for at, value := range values {
			if value.Secret != group.Secret {
				continue
			}
			row := valueRow{
				Value:     value,
				Inherited: value.Scope.IsRepository() != v.Scope.IsRepository(),
				Overridden: slices.ContainsFunc(values[at+1:],
					func(later store.Value) bool { return later.Name == value.Name }),
			}
			group.Rows = append(group.Rows, row)
			if !row.Inherited && value.Name == c.Query("edit") {
				start = url.Values{
					"editing":               {value.Name},
					"name":                  {value.Name},
					"value":                 {value.Text},
					"selected_repositories": {strings.Join(value.Selected, "\n")},
					"was_selected":          {strings.Join(value.Selected, "\n")},
				}
			}
		}
		group.Form = v.restore(c, newForm(c, group.Kind, start))
	}
	return view, err
}

func (h *tabHandlers) saveValue(c *gin.Context, v *tabView) error {
	kind, removing := strings.CutPrefix(v.action, "remove-")
	change := admin.ValueChange{
		Name:   c.PostForm("name"),
		Secret: kind != store.ValueKind(false),
		Text:   new(c.PostForm("value")),
	}
	if removing {
		return h.values.RemoveValue(c.Request.Context(), v.Scope, change.Secret, change.Name)
	}
	if editing := c.PostForm("editing"); editing != "" {
		change.Name = editing
		if change.Secret && *change.Text == "" {
			change.Text = nil
		}
	}
	// Access widens to all repositories only if the person emptied the list. Setting a new value under an existing name
	// keeps its list.
	if selected := postedWords(c, "selected_repositories"); len(selected) > 0 {
		change.Selected = &selected
	} else if c.PostForm("was_selected") != "" {
		change.AllRepositories = new(true)
	}
	_, err := h.values.SetValue(c.Request.Context(), v.Scope, change)
	return err
}
