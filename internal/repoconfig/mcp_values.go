package repoconfig

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// verbatim returns a scalar as text for a process. Unlike scalar, it neither trims a string nor removes hidden
// characters.
func verbatim(value any) (text string, ok bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	}
	return scalar(value)
}

func (e *mcpEntry) is(key, word string) bool {
	return strings.EqualFold(fmt.Sprint(e.values[key]), word)
}

func (e *mcpEntry) text(key string) string {
	text, ok := verbatim(e.values[key])
	if !ok {
		e.fail(key+" is not text", "Write one value in double quotes.")
	}
	return strings.TrimSpace(text)
}

func (e *mcpEntry) required(key string) string {
	if text, ok := scalar(e.values[key]); ok && text == "" {
		e.fail(key+" is missing", "Add it, or change type.")
	}
	return e.text(key)
}

func (e *mcpEntry) list(key string) []string {
	items, ok := e.values[key].([]any)
	list := make([]string, len(items))
	for i := 0; ok && i < len(items); i++ {
		list[i], ok = verbatim(items[i])
	}
	if !ok {
		e.fail(key+" is not a list of strings", `Write it as ["one", "two"].`)
	}
	return list
}

func (e *mcpEntry) textMap(key string) map[string]string {
	items, isMap := e.values[key].(map[string]any)
	if !isMap && e.values[key] != nil {
		e.fail(key+" is not an object", `Write it as {"NAME": "value"}.`)
	}
	if len(items) == 0 {
		return nil
	}
	texts := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(items)) {
		var ok bool
		texts[name], ok = verbatim(items[name])
		if !ok {
			e.fail(key+" has a value for "+quoted(name)+" that is not text", "Put it in double quotes.")
		}
	}
	return texts
}
