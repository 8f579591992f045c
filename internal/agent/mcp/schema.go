package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

const (
	maxSchemaBytes = 32 << 10
	maxSchemaDepth = 40
)

type object = map[string]any

var (
	parameterName = lazyregexp.New(`^[A-Za-z0-9_.-]{1,64}$`)
	jsonTypes     = []any{"object", "array", "string", "number", "integer", "boolean", "null"}
	combinators   = []string{"allOf", "anyOf", "oneOf"}
)

// repairSchema turns a tool's input schema into one that providers accept, because one bad schema makes them refuse the
// whole request. Repairs only loosen the schema, and the server still validates the arguments.
func repairSchema(written any, clean func(string) string) (json.RawMessage, error) {
	if encoded, err := json.Marshal(written); err != nil || len(encoded) > maxSchemaBytes {
		return nil, fmt.Errorf("its schema is larger than %d KiB", maxSchemaBytes>>10)
	}
	if written == nil {
		written = object{}
	}
	cleaned, err := cleanStrings(written, clean, 0)
	if err != nil {
		return nil, err
	}
	root, isObject := cleaned.(object)
	types, _ := root["type"].([]any)
	if !isObject || root["type"] != nil && root["type"] != "object" && !slices.Contains(types, "object") {
		return nil, errors.New("its schema does not describe an object")
	}
	repair(root, root)
	flatten(root)
	required, _ := root["required"].([]any)
	properties := root["properties"].(object)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if parameterName.MatchString(name) {
			continue
		}
		if slices.Contains(required, any(name)) {
			return nil, fmt.Errorf("providers refuse the name of its parameter %.80q", name)
		}
		delete(properties, name)
	}
	repair(root, root) // Repair again, because references may point into parts that were just removed.
	return json.Marshal(root)
}

// cleanStrings returns a copy of a JSON value with clean applied to every key and string.
func cleanStrings(value any, clean func(string) string, depth int) (cleaned any, err error) {
	if depth > maxSchemaDepth {
		return nil, fmt.Errorf("its schema is nested more than %d deep", maxSchemaDepth)
	}
	switch value := value.(type) {
	case string:
		return clean(value), nil
	case []any:
		list := make([]any, len(value))
		for i := 0; i < len(value) && err == nil; i++ {
			list[i], err = cleanStrings(value[i], clean, depth+1)
		}
		return list, err
	case object:
		members := object{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			members[clean(key)], err = cleanStrings(value[key], clean, depth+1)
			if err != nil {
				break
			}
		}
		return members, err
	}
	return value, nil
}

// flatten makes the root a plain object schema. It merges in the properties of the root's $ref, allOf, anyOf and oneOf.
func flatten(root object) {
	properties := object{}
	parts := []any{root, resolve(root, root["$ref"])}
	required, _ := root["required"].([]any)
	for _, keyword := range combinators {
		branches, _ := root[keyword].([]any)
		parts = append(parts, branches...)
		delete(root, keyword)
	}
	for _, part := range slices.Backward(parts) {
		schema, _ := part.(object)
		if target := resolve(root, schema["$ref"]); target != nil {
			own, _ := target["properties"].(object)
			maps.Copy(properties, own)
		}
		own, _ := schema["properties"].(object)
		maps.Copy(properties, own)
	}
	if inherited, ok := resolve(root, root["$ref"])["required"]; ok && required == nil {
		root["required"] = inherited
	}
	for _, keyword := range []string{"$ref", "enum", "const", "not"} {
		delete(root, keyword)
	}
	root["type"] = "object"
	root["properties"] = properties
}

// resolve follows a reference inside the schema, or returns nil.
func resolve(root object, reference any) object {
	text, _ := reference.(string)
	steps := strings.Split(text, "/")
	if steps[0] != "#" {
		return nil
	}
	for _, step := range steps[1:] {
		root, _ = root[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)].(object)
	}
	return root
}

// repair removes the keywords whose values have the wrong type, from a schema and all of its subschemas.
func repair(root object, value any) object {
	schema, isObject := value.(object)
	if !isObject {
		return object{}
	}
	for keyword, value := range schema {
		if !repairKeyword(root, keyword, value) {
			delete(schema, keyword)
		}
	}
	types, _ := schema["type"].([]any)
	if schema["items"] == nil && (schema["type"] == "array" || slices.Contains(types, "array")) {
		schema["items"] = object{}
	}
	return schema
}

// repairKeyword repairs the subschemas below one keyword, and reports whether the keyword's value is valid.
func repairKeyword(root object, keyword string, value any) (keep bool) {
	list, isList := value.([]any)
	members, isObject := value.(object)
	switch keyword {
	case "$schema", "$id":
		return false
	case "$ref":
		return resolve(root, value) != nil
	case "type":
		if !isList {
			list = []any{value}
		}
		return len(list) > 0 &&
			!slices.ContainsFunc(list, func(name any) bool { return !slices.Contains(jsonTypes, name) })
	case "required":
		return isList && !slices.ContainsFunc(list, func(name any) bool { return !is[string](name) })
	case "properties", "patternProperties", "$defs", "definitions":
		for name, member := range members {
			members[name] = repair(root, member)
		}
		return isObject
	case "allOf", "anyOf", "oneOf", "prefixItems":
		for i, branch := range list {
			list[i] = repair(root, branch)
		}
		return len(list) > 0
	case "items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames":
		repair(root, value)
		return isObject || keyword != "items" && is[bool](value)
	case "enum", "examples":
		return len(list) > 0
	case "description", "title", "pattern", "format":
		return is[string](value)
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength",
		"maxLength", "minItems", "maxItems":
		return is[float64](value)
	}
	return true
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}
