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
