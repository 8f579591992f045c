package model_test

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/modeltest"
)

// throughSDK decodes one of our requests into an SDK's types and encodes it again. It fails if any part of the request
// is lost.
func throughSDK(t *testing.T, provider string, step modeltest.Step, params any) (url string) {
	server, client := scripted(t, provider, step, step)
	req := advance(t, client, task())
	req.NoCalls = true
	advance(t, client, req)
	body := server.Requests("")[1].Body
	require.NoError(t, json.Unmarshal(body, params))
	again, err := json.Marshal(params)
	require.NoError(t, err)
	// Anthropic's SDK writes a tool result's text as a list of blocks.
	again = regexp.MustCompile(`\[\{"text":("result of \w+"),"type":"text"\}\]`).ReplaceAll(again, []byte("$1"))

	var ours, theirs map[string]any
	require.NoError(t, json.Unmarshal(body, &ours))
	require.NoError(t, json.Unmarshal(again, &theirs))
	delete(ours, "stream") // The SDKs add it as they send.
	assert.Equal(t, ours, theirs)
	return server.URL
}

func TestAnthropicsSDKReadsOurRequestsAndTheStandInsStreams(t *testing.T) {
	var params anthropic.MessageNewParams
	url := throughSDK(t, model.Anthropic, thinking("Hmm"), &params)
	sdk := anthropic.NewMessageService(anthropicoption.WithBaseURL(url),
		anthropicoption.WithHeader("X-Api-Key", modeltest.APIKey),
		anthropicoption.WithHeader("Anthropic-Version", "2023-06-01"))
	stream := sdk.NewStreaming(t.Context(), params)
	var message anthropic.Message
	for stream.Next() {
		require.NoError(t, message.Accumulate(stream.Current()))
	}
	require.NoError(t, stream.Err())
	require.Len(t, message.Content, 3)
	assert.Equal(t, []string{"Hmm", "Looking.", `{"path":"a"}`},
		[]string{message.Content[0].Thinking, message.Content[1].Text, string(message.Content[2].Input)})
	assert.NotEmpty(t, message.Content[0].Signature)
}

func openAIOptions(url string) []option.RequestOption {
	return []option.RequestOption{option.WithBaseURL(url + "/v1"), option.WithAPIKey(modeltest.APIKey)}
}

func TestOpenAIsSDKReadsOurChatRequestsAndTheStandInsStreams(t *testing.T) {
	var params openai.ChatCompletionNewParams
	url := throughSDK(t, model.OpenAI, thinking(""), &params) // OpenAI's own chat format has no reasoning.
	sdk := openai.NewChatCompletionService(openAIOptions(url)...)
	stream := sdk.NewStreaming(t.Context(), params)
	var completion openai.ChatCompletionAccumulator
	for stream.Next() {
		require.True(t, completion.AddChunk(stream.Current()))
	}
	require.NoError(t, stream.Err())
	message := completion.Choices[0].Message
	assert.Equal(t, []string{"Looking.", `{"path":"a"}`},
		[]string{message.Content, message.ToolCalls[0].Function.Arguments})
}

func TestOpenAIsSDKReadsOurResponsesRequestsAndTheStandInsStreams(t *testing.T) {
	var params responses.ResponseNewParams
	url := throughSDK(t, model.OpenAIResponses,
		modeltest.Think("Hmm", modeltest.Call("view", modeltest.Args{"path": "a"})), &params)
	sdk := responses.NewResponseService(openAIOptions(url)...)
	stream := sdk.NewStreaming(t.Context(), params)
	var response responses.Response
	for stream.Next() {
		require.NotNil(t, stream.Current().AsAny(), stream.Current().Type)
		response = stream.Current().Response
	}
	require.NoError(t, stream.Err())
	require.Len(t, response.Output, 2)
	reasoning := response.Output[0].AsReasoning()
	assert.Equal(t, []string{"Hmm", `{"path":"a"}`},
		[]string{reasoning.Summary[0].Text, response.Output[1].AsFunctionCall().Arguments})
	assert.NotEmpty(t, reasoning.EncryptedContent)
}
