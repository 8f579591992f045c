package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/model"
)

func TestTheGatewayRefusesWorkAtTheProvider(t *testing.T) {
	for fields, want := range map[string]string{
		`"model": "dearer"`: "only the model",
		`"Model": "dearer"`: "not allowed",
		`"stream": false`:   "only a streamed reply",
		`"tools": [{"type": "web_search_20250305", "name": "web_search"}]`:                  "runs at the provider",
		`"tools": [{"type": "namespace", "tools": [{"type": "code_interpreter"}]}]`:         "runs at the provider",
		`"tools": [{"type": "mcp", "execution": "client"}]`:                                 "runs at the provider",
		`"input": [{"type": "additional_tools", "tools": [{"type": "web_search"}]}]`:        "runs at the provider",
		`"input": [{"content": [{"type": "input_file", "file_url": "https://a.test"}]}]`:    "address",
		`"messages": [{"content": [{"source": {"type": "url", "url": "https://a.test"}}]}]`: "address",
		`"type": "tool_use", "input": [{"file_url": "https://a.test"}]`:                     "not allowed",
		`"messages": [{"type": "tool_use", "content": [{"url": "https://a.test"}]}]`:        "address",
		`"mcp_servers": [{"name": "a"}]`:                                                    "mcp_servers",
		`"previous_response_id": "resp_1"`:                                                  "previous_response_id",
	} {
		_, err := screen([]byte(`{"model": "m", "stream": true, `+fields+`}`), model.Anthropic, "m")
		assert.ErrorContains(t, err, want, fields)
	}
}

func TestTheGatewayPassesOnWhatItChecked(t *testing.T) {
	const kept = `"seed": 12345678901234567890, "background": false, "stream": true,
		"tools": [{"name": "fetch", "input_schema": {"default": {"url": "https://a.test"}}}],
		"messages": [{"type": "tool_use", "input": {"url": "https://a.test"}}, {"image_url": "data:image/png;base64,"}]`
	sent, err := screen(
		[]byte(`{"model": "dearer", "service_tier": "priority", "model": "m", `+kept+`}`),
		model.OpenAI,
		"m",
	)
	require.NoError(t, err)
	assert.JSONEq(t, `{"model": "m", "stream_options": {"include_usage": true}, `+kept+`}`, string(sent))
	assert.NotContains(t, string(sent), "dearer")
	assert.Contains(t, string(sent), "12345678901234567890")
}

func FuzzScreen(f *testing.F) {
	f.Add(`{"model": "m", "stream": true, "tools": [{"type": "function"}], "input": [[{"url": "data:"}]]}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, body string) {
		if sent, err := screen([]byte(body), model.OpenAI, "m"); err == nil {
			again, err := screen(sent, model.OpenAI, "m")
			require.NoError(t, err)
			assert.Equal(t, sent, again)
		}
	})
}
