package expression

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/plainjson"
)

var arity = map[string]struct{ least, most int }{
	"contains": {2, 2}, "startswith": {2, 2}, "endswith": {2, 2}, "format": {1, 255}, "join": {1, 2},
	"tojson": {1, 1}, "fromjson": {1, 1}, "hashfiles": {1, 255}, "case": {3, 255},
}

func (s Scope) apply(name string, args []any) (value any, err error) {
	texts := toTexts(args)
	first := strings.ToUpper(texts[0])
	last := strings.ToUpper(texts[len(texts)-1])
	switch name {
	case "contains":
		if list := items(args[0]); list != nil {
			return slices.ContainsFunc(list, func(item any) bool { return compare("==", item, args[1]) }), nil
		}
		return strings.Contains(first, last), nil
	case "startswith":
		return strings.HasPrefix(first, last), nil
	case "endswith":
		return strings.HasSuffix(first, last), nil
	case "format":
		return format(texts[0], texts[1:])
	case "join":
		return join(args[0], append(texts, ",")[1])
	case "tojson":
		return toJSON(args[0])
	case "fromjson":
		err = json.Unmarshal([]byte(texts[0]), &value)
		return value, err
	case "case":
		for ; len(args) > 2; args = args[2:] {
			if truthy(args[0]) {
				return args[1], nil
			}
		}
		return args[len(args)-1], nil
	default:
		return s.HashFiles(texts)
	}
}

func toTexts(values []any) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = toText(value)
	}
	return texts
}

func toJSON(value any) (string, error) {
	text, err := plainjson.MarshalIndent(value)
	if len(text) > maxText {
		return "", errTooLong
	}
	return string(text), err
}

func join(value any, separator string) (string, error) {
	list := items(value)
	if list == nil {
		return toText(value), nil
	}
	if len(list)*len(separator) > maxText {
		return "", errTooLong
	}
	return strings.Join(toTexts(list), separator), nil
}

func format(pattern string, args []string) (string, error) {
	pairs := []string{"{{", "{", "}}", "}"}
	most := len(pattern)
	for i, arg := range args {
		placeholder := "{" + strconv.Itoa(i) + "}"
		pairs = append(pairs, placeholder, arg)
		most += strings.Count(pattern, placeholder) * len(arg)
	}
	if most > maxText {
		return "", errTooLong
	}
	if next := fmt.Sprintf("{%d}", len(args)); strings.Contains(strings.ReplaceAll(pattern, "{{", ""), next) {
		return "", fmt.Errorf("there is no argument for %s", next)
	}
	return strings.NewReplacer(pairs...).Replace(pattern), nil
}
