// Package plainjson writes JSON that leaves <, > and & as they are.
//
// encoding/json escapes those three for the sake of HTML. That would hide a secret from the masker and a shell
// operator from a hook that searches its input, and it makes text harder for people and models to read.
package plainjson

import (
	"bytes"
	"encoding/json"
	"io"
)

// NewEncoder returns an encoder that writes each value on a line of its own.
func NewEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// Marshal returns value as compact JSON.
func Marshal(value any) ([]byte, error) { return marshal(value, "") }

// MarshalIndent returns value as JSON that is indented by two spaces.
func MarshalIndent(value any) ([]byte, error) { return marshal(value, "  ") }

// Escape returns text as it appears between the quotes of a JSON string.
func Escape(text string) string {
	quoted, _ := Marshal(text) // A string always encodes.
	return string(quoted[1 : len(quoted)-1])
}

func marshal(value any, indent string) ([]byte, error) {
	var out bytes.Buffer
	encoder := NewEncoder(&out)
	encoder.SetIndent("", indent)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}
