package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// MinLength is that of the shortest value that is masked. Masking less would garble ordinary text.
const MinLength = 4

// likelyLength is the least for something that may be no secret at all, such as a placeholder key or one line of many.
const likelyLength = 8

// Likely returns the values that are long enough to be real keys, and not placeholders such as "ollama".
func Likely(values ...string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return len(value) < likelyLength })
}

const mask = "***"

// maskable returns the values worth masking. The longest come first, so that a secret that starts with another is masked whole.
func maskable(values []string) []string {
	var forms []string
	for _, value := range values {
		quoted, _ := json.Marshal(value) // As it shows in JSON, which events are.
		forms = append(forms, value, string(quoted[1:len(quoted)-1]))
		if strings.Contains(value, "\n") {
			forms = append(forms, Likely(strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })...)...)
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return len(form) < MinLength })
}

// Masker returns a function that replaces each of the values with asterisks.
func Masker(values ...string) func(string) string {
	var pairs []string
	for _, value := range maskable(values) {
		pairs = append(pairs, value, mask)
	}
	return strings.NewReplacer(pairs...).Replace
}

// MaskJSON masks the strings in a JSON value, and leaves its keys and its syntax alone.
func MaskJSON(data json.RawMessage, mask func(string) string) json.RawMessage {
	if text := string(data); mask(text) == text {
		return data
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return data
	}
	masked, _ := json.Marshal(maskValue(value, mask)) // What was decoded encodes.
	return masked
}

func maskValue(value any, mask func(string) string) any {
	switch value := value.(type) {
	case string:
		return mask(value)
	case []any:
		for i := range value {
			value[i] = maskValue(value[i], mask)
		}
	case map[string]any:
		for key := range value {
			value[key] = maskValue(value[key], mask)
		}
	}
	return value
}
