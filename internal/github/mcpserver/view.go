package mcpserver

import (
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// view lists, separated by spaces, the fields of an object that a tool shows. Each is "name", or
// "name=path.in.the.object" to rename a nested field. A field that is not listed never reaches the model.
type view string

// of returns the view's fields of an object. It leaves out empty fields, and cuts each text to about limit bytes.
func (v view) of(object any, limit int) result {
	shown := result{}
	for field := range strings.FieldsSeq(string(v)) {
		name, path, renamed := strings.Cut(field, "=")
		if !renamed {
			path = name
		}
		if value := cleaned(name, lookUp(object, path), limit); value != nil {
			shown[name] = value
		}
	}
	return shown
}

// ofAll applies the view to each object of a list, and divides budget equally between the objects.
func (v view) ofAll(list any, budget int) []result {
	objects, _ := list.([]any)
	shown := make([]result, len(objects))
	for i, object := range objects {
		shown[i] = v.of(object, budget/len(objects))
	}
	return shown
}

// lookUp returns the value at a dotted path in decoded JSON. Where the path meets a list, it returns a list of the
// values found in each element.
func lookUp(value any, path string) any {
	if path == "" {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		key, rest, _ := strings.Cut(path, ".")
		return lookUp(value[key], rest)
	case []any:
		found := make([]any, len(value))
		for i, element := range value {
			found[i] = lookUp(element, path)
		}
		return found
	}
	return nil
}

func textAt(value any, path string) string {
	text, _ := lookUp(value, path).(string)
	return text
}

// cleaned prepares a field's value for the model: hidden text is removed and long text is cut. It returns nil for an
// empty value, and for an object, because a view must name each field that it shows.
func cleaned(name string, value any, limit int) any {
	switch value := value.(type) {
	case map[string]any:
		return nil
	case string:
		clean := untrusted.ForModel
		if slices.Contains([]string{"patch", "path", "filename", "title", "message"}, name) {
			clean = untrusted.Visible // These are not Markdown, so GitHub shows an HTML comment in them.
		}
		if text := clean(value); text != "" {
			return untrusted.Clip(text, limit)
		}
		return nil
	case []any:
		var kept []any
		for _, element := range value {
			element = cleaned(name, element, limit)
			if element != nil {
				kept = append(kept, element)
			}
		}
		if kept == nil {
			return nil
		}
		return kept
	}
	return value
}
