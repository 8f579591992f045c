package audit

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/plainjson"
	"github.com/handoff/handoff/internal/untrusted"
)

// maxItemLength is enough for any firewall rule.
const maxValueLength, maxItemLength = 500, 2100

// Changes compares two documents as JSON, and returns a line for each field that differs. A list gets a line for each
// item that was added or removed. For the private fields it shows only the name, never the values.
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
			lines = append(lines, fieldChanges(name, was[name], is[name])...)
		}
	}
	return strings.Join(lines, "\n")
}

func fieldChanges(name, was, is string) (lines []string) {
	long := max(len(was), len(is)) > maxValueLength
	before, wasList := itemsOf(was, long)
	after, isList := itemsOf(is, long)
	if wasList && isList {
		for _, item := range without(before, after) {
			lines = append(lines, name+": removed "+untrusted.Line(item, maxItemLength))
		}
		for _, item := range without(after, before) {
			lines = append(lines, name+": added "+untrusted.Line(item, maxItemLength))
		}
	}
	if lines == nil {
		return []string{name + ": " + shown(was) + " → " + shown(is)}
	}
	return lines
}

// itemsOf returns the items of a JSON list, or with splitText the lines of a JSON string. An unset value has no items.
func itemsOf(value string, splitText bool) (items []string, ok bool) {
	var text string
	if splitText && json.Unmarshal([]byte(value), &text) == nil {
		return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }), true
	}
	var list []json.RawMessage
	if value != "" && json.Unmarshal([]byte(value), &list) != nil {
		return nil, false
	}
	for _, item := range list {
		items = append(items, string(item))
	}
	return items, true
}

// without returns the items that are left once each of the others has cancelled one that is equal to it.
func without(items, others []string) (left []string) {
	counts := map[string]int{}
	for _, other := range others {
		counts[other]++
	}
	for _, item := range items {
		counts[item]--
		if counts[item] < 0 {
			left = append(left, item)
		}
	}
	return left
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
