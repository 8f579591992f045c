package mcpserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/untrusted"
)

// param is an argument of a tool. Its kind is a JSON Schema type.
type param struct {
	name, kind, description string
	choices                 []string
	fields                  []param
	required                bool
}

func stringParam(name, description string) param {
	return param{name: name, kind: "string", description: description}
}

func numberParam(name, description string) param {
	return param{name: name, kind: "integer", description: description}
}

func choiceParam(name, choices string) param {
	return param{name: name, kind: "string", choices: strings.Fields(choices)}
}

func required(p param) param {
	p.required = true
	return p
}

// paged returns params followed by the two paging arguments.
func paged(params ...param) []param {
	return append(params, numberParam("page", ""), numberParam("perPage", "Up to 100"))
}

// inputSchema returns the JSON Schema of an object whose properties are params.
func inputSchema(params []param) map[string]any {
	properties := map[string]any{}
	needed := []string{}
	for _, p := range params {
		property := map[string]any{"type": p.kind}
		switch {
		case p.fields != nil:
			property = inputSchema(p.fields)
		case p.choices != nil:
			property["enum"] = p.choices
		case p.kind == "array":
			property["items"] = map[string]any{"type": "string"}
		}
		if p.description != "" {
			property["description"] = p.description
		}
		properties[p.name] = property
		if p.required {
			needed = append(needed, p.name)
		}
	}
	return map[string]any{"type": "object", "properties": properties, "required": needed}
}

// decodeExactly decodes numbers as json.Number. As float64, a large ID would be printed with an exponent.
func decodeExactly(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// readArguments validates the arguments and stores each in t.args as text. The fields of a nested object are stored
// beside the top-level arguments.
func (t *toolCall) readArguments(params []param, raw json.RawMessage) error {
	var given map[string]json.RawMessage
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return errors.New("the arguments, and any filter among them, must be JSON objects")
	}
	for _, p := range params {
		var err error
		if p.fields != nil {
			err = t.readArguments(p.fields, given[p.name])
		} else {
			t.args[p.name], err = p.read(given[p.name])
		}
		if err != nil {
			return err
		}
		delete(given, p.name)
	}
	if len(given) > 0 {
		t.note("Ignored arguments: %s.", untrusted.FirstBytes(strings.Join(slices.Sorted(maps.Keys(given)), ", "), 200))
	}
	return nil
}

// read validates one argument and returns it as text. It accepts the mistakes that models often make: a number in
// quotes, or a choice in the wrong case.
func (p param) read(raw json.RawMessage) (string, error) {
	var value any
	_ = decodeExactly(raw, &value) // An absent argument stays nil.
	var text string
	switch value := value.(type) {
	case nil:
	case map[string]any, []any:
		var list []string
		if p.kind != "array" || json.Unmarshal(raw, &list) != nil {
			return "", fmt.Errorf("%s must be of type %s", p.name, p.kind)
		}
		text = strings.Join(list, ",")
	default:
		text = fmt.Sprint(value)
	}
	switch {
	case text == "" && p.required:
		return "", fmt.Errorf("%s is required", p.name)
	case text == "":
	case p.kind == "integer":
		number, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64)
		if err != nil || number < 1 {
			return "", fmt.Errorf("%s must be a whole number from 1", p.name)
		}
		return strconv.FormatInt(number, 10), nil
	case p.kind == "boolean" && text != "true" && text != "false":
		return "", fmt.Errorf("%s must be true or false", p.name)
	case p.choices != nil:
		if !slices.ContainsFunc(p.choices, func(choice string) bool { return strings.EqualFold(choice, text) }) {
			return "", fmt.Errorf("%s must be one of: %s", p.name, strings.Join(p.choices, ", "))
		}
		return strings.ToLower(text), nil
	}
	return text, nil
}
