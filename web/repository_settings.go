package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/plainjson"
	"github.com/handoff/handoff/internal/store"
)

// This file brings the table admin.RepositorySettings into the API and into the repository's form.

// TransformSchema adds the declared settings to the schema of a request, in which each is optional.
func (RepositorySettings) TransformSchema(registry huma.Registry, schema *huma.Schema) *huma.Schema {
	for _, setting := range admin.RepositorySettings {
		property := huma.SchemaFromType(registry, reflect.TypeOf(setting.Field(&store.Repository{})).Elem())
		property.Description = setting.Help
		schema.Properties[setting.Name] = property
	}
	return schema
}

// TransformSchema adds the declared settings to the schema of an answer, which always has all of them.
func (repository) TransformSchema(registry huma.Registry, schema *huma.Schema) *huma.Schema {
	for _, setting := range admin.RepositorySettings {
		schema.Required = append(schema.Required, setting.Name)
	}
	return RepositorySettings{}.TransformSchema(registry, schema)
}

// UnmarshalJSON also keeps the fields that the struct lacks.
func (r *newRepository) UnmarshalJSON(data []byte) error {
	type fields newRepository // It has no UnmarshalJSON, so decoding it does not recurse.
	return decodeInto(data, (*fields)(r), &r.sent)
}

// UnmarshalJSON also keeps the fields that the struct lacks.
func (r *repositoryPatch) UnmarshalJSON(data []byte) error {
	type fields repositoryPatch
	return decodeInto(data, (*fields)(r), &r.sent)
}

func decodeInto(data []byte, targets ...any) error {
	for _, target := range targets {
		if err := json.Unmarshal(data, target); err != nil {
			return err
		}
	}
	return nil
}

// MarshalJSON writes the declared settings after the struct's own fields.
func (r repository) MarshalJSON() ([]byte, error) {
	type fields repository
	object, err := plainjson.Marshal(fields(r))
	if err != nil {
		return nil, err
	}
	object = bytes.TrimSuffix(object, []byte("}"))
	for _, setting := range admin.RepositorySettings {
		value, err := json.Marshal(setting.Field(&r.stored))
		if err != nil {
			return nil, err
		}
		object = fmt.Appendf(object, ",%q:%s", setting.Name, value)
	}
	return append(object, '}'), nil
}

// SettingFields describes the inputs of one section, for the "setting-fields" template.
func (f *form) SettingFields(section admin.Section) (fields []field) {
	for _, setting := range admin.RepositorySettings {
		if setting.Section != section {
			continue
		}
		kind := "number"
		if setting.IsSwitch() {
			kind = "checkbox"
		}
		fields = append(fields, f.Field(kind, setting.Name, setting.Label, setting.Help))
	}
	return fields
}

// fillSettings puts a repository's declared settings into a form's values. Zero is shown as an empty input.
func fillSettings(values url.Values, repo store.Repository) {
	for _, setting := range admin.RepositorySettings {
		if on, isSwitch := setting.Field(&repo).(*bool); isSwitch {
			values.Set(setting.Name, checked(*on))
		} else if number := setting.Number(repo); number != 0 {
			values.Set(setting.Name, strconv.FormatInt(number, 10))
		}
	}
}

// postedSettings reads the declared settings of the sections that a form shows.
// An empty number means 0, or keeps its value where 0 is not allowed.
func postedSettings(c *gin.Context, shown ...admin.Section) map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for _, setting := range admin.RepositorySettings {
		if !slices.Contains(shown, setting.Section) {
			continue
		}
		filledIn := strings.TrimSpace(c.PostForm(setting.Name)) != ""
		if setting.IsSwitch() {
			values[setting.Name] = strconv.AppendBool(nil, filledIn)
		} else if filledIn || setting.Min == 0 {
			values[setting.Name] = strconv.AppendInt(nil, postedNumber[int64](c, setting.Name), 10)
		}
	}
	return values
}
