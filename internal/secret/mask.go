package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/plainjson"
)

// MinLength is the length of the shortest value that is masked. Masking shorter values would garble ordinary text.
const MinLength = 4

// likelyLength is the minimum length for masking text that may not be a secret, such as a placeholder key or one line
// of a longer secret.
const likelyLength = 8

// Likely returns the values that are long enough to be real keys, and not placeholders such as "ollama".
func Likely(values ...string) []string {
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return len(value) < likelyLength })
}

const mask = "***"

// maskable returns the strings to mask: each value, its escaped forms and, if it has several lines, each line. The
// longest come first.
func maskable(values []string) []string {
	var forms []string
	for _, value := range values {
		if len(value) < MinLength {
			continue
		}
		for _, form := range append(inURLs(value), value) {
			forms = append(forms, form, inHTMLSafeJSON(form), plainjson.Escape(form))
		}
		if strings.Contains(value, "\n") {
			lines := strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' })
			forms = append(forms, Likely(lines...)...)
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return len(form) < MinLength })
}

// inURLs returns a value as Handoff, net/url and JavaScript would percent-encode it.
func inURLs(value string) []string {
	component := strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	forms := []string{
		component,
		url.QueryEscape(value),
		url.PathEscape(value),
		(&url.URL{Path: value}).EscapedPath(),
		url.User(value).String(),
		keptByJavaScript.Replace(component),
	}
	if whole, err := url.Parse(value); err == nil && whole.Host != "" {
		forms = append(forms, whole.String())
	}
	return forms
}

// keptByJavaScript undoes the escapes that encodeURIComponent does not make.
var keptByJavaScript = strings.NewReplacer("%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*")

// inHTMLSafeJSON returns value as encoding/json writes it inside a string, with <, > and & escaped.
func inHTMLSafeJSON(value string) string {
	quoted, _ := json.Marshal(value) // A string always encodes.
	return string(quoted[1 : len(quoted)-1])
}

// Masker returns a function that replaces each of the values with asterisks, whether it is plain, escaped or encoded.
func Masker(values ...string) func(string) string {
	matcher := newMatcher(values)
	return func(text string) string {
		if matcher.empty {
			return text
		}
		var masked strings.Builder
		stream := Stream{out: &masked, matcher: matcher, held: []byte(text)}
		_ = stream.Flush() // A Builder never fails.
		return masked.String()
	}
}

// InJSON reports whether mask hides anything in a JSON text, however its strings are escaped.
func InJSON(data []byte, mask func(string) string) bool {
	if text := string(data); mask(text) != text {
		return true
	}
	if !bytes.ContainsRune(data, '\\') {
		return false
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if text, ok := token.(string); ok && mask(text) != text {
			return true
		}
	}
	return false
}

// MaskJSON masks the strings in a JSON value, and leaves its keys and its syntax alone.
func MaskJSON(data json.RawMessage, mask func(string) string) json.RawMessage {
	if !InJSON(data, mask) {
		return data
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return data
	}
	masked, _ := json.Marshal(maskValue(value, mask)) // A value that was just decoded always encodes.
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
