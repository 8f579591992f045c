package secret

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzMasking(f *testing.F) {
	f.Add("hunter2!", "hunter2!x", "a hunter2!x b hunter", uint8(1))
	f.Add("a/b \"c\"\n<second line>", "é\\key", "a%2Fb", uint8(3))
	f.Fuzz(func(t *testing.T, value, other, text string, size uint8) {
		// Skip a value with asterisks, which the mask itself could spell.
		if len(value) < MinLength || strings.Contains(value, "*") {
			return
		}
		hide := Masker(value, other)
		text += value + text + url.QueryEscape(value) + other
		require.NotContains(t, hide(text), value)
		require.NotContains(t, hide(text), url.QueryEscape(value))

		var streamed strings.Builder
		stream := NewStream(&streamed, value, other)
		for part := range slices.Chunk([]byte(text), int(size)+1) {
			_, err := stream.Write(part)
			require.NoError(t, err)
		}
		require.NoError(t, stream.Flush())
		require.Equal(t, hide(text), streamed.String(), "it does not matter how a stream is split")

		if utf8.ValidString(text) {
			encoded, _ := json.Marshal(map[string][]string{"key": {text}})
			var decoded map[string][]string
			require.NoError(t, json.Unmarshal(MaskJSON(encoded, hide), &decoded))
			require.Equal(t, map[string][]string{"key": {hide(text)}}, decoded)
		}
	})
}
