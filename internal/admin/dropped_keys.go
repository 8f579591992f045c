package admin

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// droppedKeys returns the path of each key of a JSON text whose value is missing from what was decoded from it.
func droppedKeys(text string, decoded any) []string {
	var sent, kept any
	// None of these can fail, since the text has been decoded.
	_ = json.Unmarshal([]byte(text), &sent)
	encoded, _ := json.Marshal(decoded)
	_ = json.Unmarshal(encoded, &kept)
	return missingIn(sent, kept, "")
}

func missingIn(sent, kept any, path string) (paths []string) {
	switch sent := sent.(type) {
	case map[string]any:
		members, _ := kept.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(sent)) {
			below := strings.TrimPrefix(path+"."+key, ".")
			if value, found := memberOf(members, key); found {
				paths = append(paths, missingIn(sent[key], value, below)...)
			} else if !isEmpty(sent[key]) {
				paths = append(paths, untrusted.Line(below, 200))
			}
		}
	case []any:
		items, _ := kept.([]any)
		for i := range min(len(sent), len(items)) {
			paths = append(paths, missingIn(sent[i], items[i], fmt.Sprintf("%s[%d]", path, i))...)
		}
	}
	return paths
}

// memberOf finds a key in any letter case, as decoding into a struct does.
func memberOf(members map[string]any, key string) (any, bool) {
	for name, value := range members {
		if strings.EqualFold(name, key) {
			return value, true
		}
	}
	return nil, false
}

// isEmpty reports whether encoding may leave a value out even though its key is known.
func isEmpty(value any) bool {
	encoded, _ := json.Marshal(value)
	return slices.Contains([]string{"null", "false", "0", `""`, "[]", "{}"}, string(encoded))
}
