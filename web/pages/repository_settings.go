package pages

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/store"
)

// SettingFields describes the inputs of one section, for the "setting-fields" template.
func (f *form) SettingFields(section admin.Section) (fields []field) {
	for _, setting := range admin.RepositorySettings {
		if setting.Section != section {
			continue
		}
		fields = append(fields, f.Field(string(setting.Kind()), setting.Name, setting.Label, setting.Help))
	}
	return fields
}

// fillSettings puts a repository's declared settings into a form's values. Zero is shown as an empty input.
func fillSettings(values url.Values, repo store.Repository) {
	for _, setting := range admin.RepositorySettings {
		switch field := setting.Value(repo).(type) {
		case *bool:
			values.Set(setting.Name, checked(*field))
		case *string:
			values.Set(setting.Name, *field)
		default:
			if number := setting.Number(repo); number != 0 {
				values.Set(setting.Name, strconv.FormatInt(number, 10))
			}
		}
	}
}

// postedSettings reads the declared settings of the sections that a form shows.
// An empty number means 0, or keeps its value where 0 is not allowed. An empty text means its default.
func postedSettings(c *gin.Context, shown ...admin.Section) map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for _, setting := range admin.RepositorySettings {
		if !slices.Contains(shown, setting.Section) {
			continue
		}
		filledIn := strings.TrimSpace(c.PostForm(setting.Name)) != ""
		switch {
		case setting.Kind() == admin.SwitchKind:
			values[setting.Name] = strconv.AppendBool(nil, filledIn)
		case setting.Kind() == admin.TextKind:
			text := cmp.Or(strings.TrimSpace(c.PostForm(setting.Name)), setting.Default)
			values[setting.Name], _ = json.Marshal(text) // A string always encodes.
		case filledIn || setting.Min == 0:
			values[setting.Name] = strconv.AppendInt(nil, postedNumber[int64](c, setting.Name), 10)
		}
	}
	return values
}
