package model

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func FuzzAPlainSchemaStaysTheSame(f *testing.F) {
	f.Add(`{"$ref": "#/$defs/a", "$defs": {"a": {"type": ["null", "object"], "properties": {"b": {"$ref": "#"}}}}}`)
	f.Add(`{"oneOf": [{"enum": ["a", 1]}, {"items": true}], "allOf": [{"required": ["c"]}]}`)
	f.Fuzz(func(t *testing.T, schema string) {
		if json.Valid([]byte(schema)) {
			plain := plainSchema(json.RawMessage(schema))
			assert.JSONEq(t, string(plain), string(plainSchema(plain)))
		}
	})
}

func FuzzARejectionAsksForNoNegativeWait(f *testing.F) {
	f.Add(`[{"error": {"code": 429, "message": "a", "details": [{"retryDelay": "3s"}]}}]`, "1.5")
	f.Add(`{"type": "error", "error": {"type": "overloaded_error"}}`, "1e30")
	f.Fuzz(func(t *testing.T, body, retryAfter string) {
		refused := readRejection(&http.Response{
			Header: http.Header{"Retry-After": {retryAfter}}, Body: io.NopCloser(strings.NewReader(body)),
		})
		assert.GreaterOrEqual(t, refused.retryAfter(), time.Duration(0))
	})
}
