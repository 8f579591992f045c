package mcp

import (
	"bytes"
	"encoding/json"
	"image"
	"image/png"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func repaired(t *testing.T, schema string) (json.RawMessage, error) {
	var written any
	require.NoError(t, json.Unmarshal([]byte(schema), &written))
	return repairSchema(written, new(Pool).clean)
}

func TestSchemasAreRepaired(t *testing.T) {
	for written, want := range map[string]string{
		`null`:                                   `{}`,
		`{"properties": null, "required": null}`: `{}`,
		`{"properties": {"a": {"type": "array", "required": true, "description": "x\u200by"}}}`: `{
			"a": {"type": "array", "items": {}, "description": "xy"}}`,
		`{"properties": {"type": {"type": "int", "exclusiveMinimum": true}, "$top": {}}}`:     `{"type": {}}`,
		`{"anyOf": [{"properties": {"a": true}}, {"properties": {"b": {"$ref": "#/gone"}}}]}`: `{"a": {}, "b": {}}`,
	} {
		schema, err := repaired(t, written)
		require.NoError(t, err, written)
		assert.JSONEq(t, `{"type": "object", "properties": `+want+`}`, string(schema), written)
	}
	const valid = `{"type": "object", "properties": {"a": {"$ref": "#/$defs/A"}}, "required": ["a"], "$defs": ` +
		`{"A": {"enum": [1]}}, "additionalProperties": false}`
	schema, err := repaired(t, valid)
	require.NoError(t, err)
	assert.JSONEq(t, valid, string(schema))
}

func TestSchemasBeyondRepair(t *testing.T) {
	for written, want := range map[string]string{
		`{"type": "string"}`: "does not describe an object",
		`[]`:                 "does not describe an object",
		`{"properties": {"a b": {}}, "required": ["a b"]}`:             `parameter "a b"`,
		`{"title": "` + strings.Repeat("x", maxSchemaBytes) + `"}`:     "larger than",
		strings.Repeat(`{"not":`, 50) + "{}" + strings.Repeat("}", 50): "nested",
	} {
		_, err := repaired(t, written)
		assert.ErrorContains(t, err, want)
	}
}

func TestOnlyValidImagesPass(t *testing.T) {
	picture := func(height int) []byte {
		var encoded bytes.Buffer
		require.NoError(t, png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 1, height))))
		return encoded.Bytes()
	}
	for want, content := range map[string]*sdk.ImageContent{
		"not PNG":     {MIMEType: "image/svg+xml", Data: []byte("<svg/>")},
		"damaged":     {MIMEType: "image/png", Data: picture(1)[:12]},
		"many pixels": {MIMEType: "image/png", Data: picture(40_000)},
		"10 MiB":      {MIMEType: "image/png", Data: append(picture(1), make([]byte, 10<<20)...)},
	} {
		valid := &sdk.ImageContent{MIMEType: "image/jpeg", Data: picture(2)}
		result := resultOf(&sdk.CallToolResult{Content: []sdk.Content{content, valid}}, new(Pool).clean)
		assert.Contains(t, result.Text, want)
		assert.Equal(t, []Image{{MIME: "image/png", Data: valid.Data}}, result.Images, "the bytes decide the type")
	}
}

func TestSecretsAreMaskedBeforeTheCut(t *testing.T) {
	pool := &Pool{Redact: strings.NewReplacer("Q&Q&Q&Q&Q&Q", "***").Replace}
	text := resultOf(&sdk.CallToolResult{StructuredContent: object{"keys": strings.Repeat("Q&Q&Q&Q&Q&Q ", 20_000)}},
		pool.clean).Text
	assert.Contains(t, text, `{"keys":"*** `)
	assert.Contains(t, text, "cut")
	assert.NotContains(t, text, "Q")
}
