package githubtest

import (
	"fmt"
	"strings"
)

// object is a JSON object. Each one has every field that GitHub's OpenAPI description requires.
type object = map[string]any

// fill sets each of the space-separated fields to value.
func fill(o object, value any, fields string) object {
	for field := range strings.FieldsSeq(fields) {
		o[field] = value
	}
	return o
}

// withLinks gives o its own URL, and a NAME_url below that for each of the space-separated names.
func withLinks(o object, self, names string) object {
	o["url"] = self
	for name := range strings.FieldsSeq(names) {
		o[name+"_url"] = self + "/" + name
	}
	return o
}

// identified gives o an id and a node_id.
func identified(id int64, o object) object {
	o["id"] = id
	o["node_id"] = fmt.Sprintf("N_%d", id)
	return o
}

// orNull returns nil, which encodes as null, in place of a zero value.
func orNull[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}

// each converts every item. It never returns nil, which would encode as null.
func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func text(field *string) string {
	if field == nil {
		return ""
	}
	return *field
}
