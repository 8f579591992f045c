package repoconfig

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

// maxJSONBrackets is checked before parsing. The parser recurses, so this bounds its stack.
const maxJSONBrackets = 10_000

// parseJSON accepts comments and trailing commas. Offsets in the result are those of the returned source.
func parseJSON(text string) (root hujson.Value, source string, p *problem) {
	if p := invalidUTF8(text); p != nil {
		return root, "", p
	}
	if !hasText(text) {
		return root, "", &problem{1, "is empty", "Remove it, or write {} in it."}
	}
	if strings.Count(text, "[")+strings.Count(text, "{") > maxJSONBrackets {
		return root, "", &problem{
			1,
			fmt.Sprintf("has more than %d arrays and objects", maxJSONBrackets),
			"Shorten or split it.",
		}
	}
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(unfenced(text)) + "\n"
	root, err := hujson.Parse([]byte(source))
	if err != nil {
		var line, column int
		// The error gives its position only in its text.
		_, _ = fmt.Sscanf(err.Error(), "hujson: line %d, column %d", &line, &column)
		_, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ")
		return root, "", &problem{
			line,
			fmt.Sprintf("is not valid JSON: %.200s", cause),
			"Check the commas, brackets and straight double quotes near this line.",
		}
	}
	if p := checkJSON(root, source, 1); p != nil {
		return root, "", p
	}
	root.Standardize()
	return root, source, nil
}

// checkJSON refuses deep nesting, and repeated keys, of which a decoder would silently keep only one.
func checkJSON(value hujson.Value, source string, depth int) *problem {
	if depth > maxNesting {
		return &problem{
			lineAt(source, value.StartOffset),
			fmt.Sprintf("is nested more than %d deep", maxNesting),
			"Flatten it.",
		}
	}
	children, _ := elements(value)
	seen := map[string]bool{}
	for _, m := range members(value) {
		if seen[m.key] {
			return &problem{lineAt(source, m.offset), "the key " + quoted(m.key) + " appears twice", "Merge the two."}
		}
		seen[m.key] = true
		children = append(children, m.value)
	}
	for _, child := range children {
		if p := checkJSON(child, source, depth+1); p != nil {
			return p
		}
	}
	return nil
}

type member struct {
	key    string
	offset int
	value  hujson.Value
}

// members returns the members of an object, in the order written.
func members(value hujson.Value) []member {
	var found []member
	if object, ok := value.Value.(*hujson.Object); ok {
		for _, m := range object.Members {
			found = append(found, member{m.Name.Value.(hujson.Literal).String(), m.Name.StartOffset, m.Value})
		}
	}
	return found
}

func elements(value hujson.Value) (found []hujson.Value, isArray bool) {
	if array, ok := value.Value.(*hujson.Array); ok {
		return array.Elements, true
	}
	return nil, false
}

// looseString is a string that also decodes from a number or a boolean, which people often write in env and args.
type looseString string

func (s *looseString) UnmarshalJSON(data []byte) error {
	if strings.ContainsRune(`"{[n`, rune(data[0])) {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = looseString(data)
	return nil
}
