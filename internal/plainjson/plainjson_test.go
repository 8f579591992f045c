package plainjson_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/plainjson"
)

func TestShellOperatorsAreNotEscaped(t *testing.T) {
	value := map[string]string{"command": "a && b > c"}

	compact, err := plainjson.Marshal(value)
	require.NoError(t, err)
	assert.Equal(t, `{"command":"a && b > c"}`, string(compact))

	indented, err := plainjson.MarshalIndent(value)
	require.NoError(t, err)
	assert.Equal(t, "{\n  \"command\": \"a && b > c\"\n}", string(indented))
}

func TestEscapeKeepsTextInsideAString(t *testing.T) {
	assert.Equal(t, `<a href=\"/\">\n`, plainjson.Escape("<a href=\"/\">\n"))
	assert.Empty(t, plainjson.Escape(""))
}
