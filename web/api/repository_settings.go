package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/admin"
	"github.com/handoff/handoff/internal/plainjson"
	"github.com/handoff/handoff/internal/store"
)

// This file adds the settings that admin.RepositorySettings declares to the API's requests, responses and schemas.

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
		value, err := json.Marshal(setting.Value(r.stored))
		if err != nil {
			return nil, err
		}
		object = fmt.Appendf(object, ",%q:%s", setting.Name, value)
	}
	return append(object, '}'), nil
}
