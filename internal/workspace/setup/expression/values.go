package expression

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// wildcard is the key in list.*, and filtered is the result. Indexing a filtered value indexes each of its items.
type (
	wildcard struct{}
	filtered []any
)

func index(parent, key any) any {
	_, all := key.(wildcard)
	switch parent := parent.(type) {
	case filtered:
		found := filtered{}
		for _, item := range parent {
			child := index(item, key)
			if all {
				found = append(found, items(child)...)
			} else if child != nil {
				found = append(found, child)
			}
		}
		return found
	case []any:
		if all {
			return filtered(parent)
		}
		if i := toNumber(key); i >= 0 && i < float64(len(parent)) {
			return parent[int(i)]
		}
	case map[string]any:
		return member(parent, key)
	case map[string]string:
		return member(parent, key)
	}
	return nil
}

func member[V any](object map[string]V, key any) any {
	_, all := key.(wildcard)
	if value, ok := object[toText(key)]; ok && !all {
		return value
	}
	values := filtered{}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if all {
			values = append(values, object[name])
		} else if strings.EqualFold(name, toText(key)) {
			return object[name]
		}
	}
	if all {
		return values
	}
	return nil
}

// items returns an array's items, or nil for any other value.
func items(value any) []any {
	if list, ok := value.(filtered); ok {
		return list
	}
	list, _ := value.([]any)
	return list
}

func truthy(value any) bool {
	switch value := value.(type) {
	case float64:
		return value != 0 && !math.IsNaN(value)
	case nil, bool, string:
		return value != nil && value != false && value != ""
	}
	return true
}

func toText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case bool:
		return strconv.FormatBool(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any, filtered:
		return "Array"
	}
	return "Object"
}

func toNumber(value any) float64 {
	switch value {
	case nil, false, "":
		return 0
	case true:
		return 1
	}
	text := strings.TrimSpace(toText(value))
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return number
	}
	if number, err := strconv.ParseInt(text, 0, 64); err == nil {
		return float64(number)
	}
	return math.NaN()
}

// compare compares two strings without regard to case, and any other two values as numbers.
func compare(operator string, left, right any) bool {
	a, leftIsText := left.(string)
	b, rightIsText := right.(string)
	order := strings.Compare(strings.ToUpper(a), strings.ToUpper(b))
	if !leftIsText || !rightIsText {
		x := toNumber(left)
		y := toNumber(right)
		if math.IsNaN(x) || math.IsNaN(y) {
			return operator == "!="
		}
		order = cmp.Compare(x, y)
	}
	switch operator {
	case "==":
		return order == 0
	case "!=":
		return order != 0
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	default:
		return order >= 0
	}
}
