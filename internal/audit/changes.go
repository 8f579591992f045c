package audit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/plainjson"
	"github.com/handoff/handoff/internal/untrusted"
)

const maxValueLength = 500

// Changes compares two documents as JSON, and returns a line for each field that differs. For the private fields it
// shows only the name, never the values.
func Changes(before, after any, private ...string) string {
	was := fieldsOf(before)
	is := fieldsOf(after)
	all := maps.Clone(was)
	maps.Copy(all, is)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch {
		case was[name] == is[name]:
		case slices.Contains(private, name):
			lines = append(lines, name+" changed")
		default:
			lines = append(lines, name+": "+shown(was[name])+" → "+shown(is[name]))
		}
	}
	return strings.Join(lines, "\n")
}

func shown(value string) string {
	if value == "" {
		return "unset"
	}
	return untrusted.Line(value, maxValueLength)
}

// fieldsOf returns a document's non-empty values, keyed by dotted path.
func fieldsOf(document any) map[string]string {
	fields := map[string]string{}
	var visit func(path string, value json.RawMessage)
	visit = func(path string, value json.RawMessage) {
		var members map[string]json.RawMessage
		if json.Unmarshal(value, &members) != nil && string(value) != `""` {
			fields[path] = string(value)
		}
		for name, member := range members {
			visit(strings.TrimPrefix(path+"."+name, "."), member)
		}
	}
	encoded, _ := plainjson.Marshal(document) // This cannot fail: the store saves the same documents as JSON.
	visit("", encoded)
	return fields
}
