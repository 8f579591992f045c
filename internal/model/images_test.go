package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/modeltest"
)

func picture(name string) model.Image {
	return model.Image{MIME: "image/png", Data: []byte("\x89PNG\r\n\x1a\n" + name)}
}

func TestImagesReachTheModelWithTheirMessages(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		view := modeltest.Call("view", nil)
		server, client := scripted(t, provider, modeltest.Together(view, view, view), modeltest.Say("Done."))
		req := task()
		req.Messages[0].Images = []model.Image{picture("pasted")}
		req = advance(t, client, req)
		req.Messages[2].Images = []model.Image{picture("before"), picture("after")}
		req.Messages[4].Images = []model.Image{picture("third")}
		req.Messages[5].Images = []model.Image{picture("steering")}

		_, err := client.Complete(t.Context(), req, nil)
		require.NoError(t, err)
		received := server.Requests("")[1]
		assert.Equal(t, req, received.Request)
		assert.Len(t, received.Images(), 5)
	})
}

func TestAResultHoldsItsImagesOnlyWhereTheServerTakesThem(t *testing.T) {
	const label = "Images in the result of call a:"
	req := answered(task(), called("a"))
	req.Messages[2].Images = []model.Image{picture("shot")}

	gateway := model.Config{Provider: model.Anthropic, Model: "claude-sonnet-5-5", BaseURL: "http://127.0.0.1"}
	assert.Contains(
		t,
		record(t, gateway).send(t, req),
		`"content":[{"type":"text","text":"result of a"},{"type":"image"`,
	)
	gateway.Model = "qwen"
	assert.Contains(t, record(t, gateway).send(t, req), label)

	gateway.Provider = model.OpenAIResponses
	r := record(t, gateway)
	assert.NotContains(t, r.send(t, req), label)
	r.complain = complainOf(`"output":[`, "Output of tool call should be 'Input text'")
	assert.Contains(t, r.send(t, req), label)
}
