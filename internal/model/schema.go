package model

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// maxInlined is how many references one schema may have expanded, so that it cannot grow without bound.
const maxInlined = 200

type object = map[string]any

// plainSchema loosens a schema to the keywords that Gemini knows. References are replaced by what they point to.
func plainSchema(schema json.RawMessage) json.RawMessage {
	var root object
	if json.Unmarshal(schema, &root) != nil {
		return schema
	}
	s := simplifier{root: root}
	return toJSON(s.simplify(root, nil))
}

type simplifier struct {
	root    object
	inlined int
}

// simplify returns the plain form of a schema. within lists the references that led to it.
func (s *simplifier) simplify(value any, within []string) object {
	schema, _ := value.(object)
	plain := object{}
	if reference, ok := schema["$ref"].(string); ok {
		plain = s.inline(reference, within)
	}
	// The keywords are sorted so that the same schema always gives the same result, which the cache needs.
	for _, keyword := range slices.Sorted(maps.Keys(schema)) {
		value := schema[keyword]
		list, isList := value.([]any)
		switch keyword {
		case "description", "required", "minimum", "maximum", "minItems", "maxItems":
			plain[keyword] = value
		case "type":
			plain[keyword] = value
			if i := slices.IndexFunc(list, func(name any) bool { return name != "null" }); i >= 0 {
				plain[keyword] = list[i]
			}
		case "enum":
			if isList && !slices.ContainsFunc(list, isNotString) {
				plain[keyword] = value
			}
		case "items":
			plain[keyword] = s.simplify(value, within)
		case "properties":
			members, _ := value.(object)
			properties := object{}
			for _, name := range slices.Sorted(maps.Keys(members)) {
				properties[name] = s.simplify(members[name], within)
			}
			plain[keyword] = properties
		case "anyOf", "oneOf":
			var branches []object
			for _, branch := range list {
				branches = append(branches, s.simplify(branch, within))
			}
			plain["anyOf"] = branches
		case "allOf":
			for _, part := range list {
				maps.Copy(plain, s.simplify(part, within))
			}
		}
	}
	return plain
}

func (s *simplifier) inline(reference string, within []string) object {
	if slices.Contains(within, reference) || s.inlined == maxInlined {
		return object{"type": "object"}
	}
	s.inlined++
	target := s.root
	for _, step := range strings.Split(reference, "/")[1:] {
		target, _ = target[step].(object)
	}
	return s.simplify(target, append(slices.Clip(within), reference))
}

func isNotString(value any) bool {
	_, isString := value.(string)
	return !isString
}
