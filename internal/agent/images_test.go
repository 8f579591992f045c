package agent_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/model/modeltest"
	"github.com/handoff/handoff/internal/picture"
)

var viewShot = modeltest.Call("view", modeltest.Args{"path": "shot.png"})

// withImages attaches an image that is 7 pixels wide to the task, and writes shot.png, which is 4000 wide.
func (h *harness) withImages() *harness {
	pngOf := func(width int) []byte {
		var out bytes.Buffer
		require.NoError(h.t, png.Encode(&out, image.NewGray(image.Rect(0, 0, width, 10))))
		return out.Bytes()
	}
	dir := h.t.TempDir()
	h.SaveAttachment = func(_ context.Context, _ string, data []byte) (string, error) {
		path := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256(data)))
		return path, os.WriteFile(path, data, 0o600)
	}
	h.LoadAttachment = func(_ context.Context, path string) ([]byte, error) { return os.ReadFile(path) }
	require.NoError(h.t, os.WriteFile(filepath.Join(h.Root, "shot.png"), pngOf(4000), 0o600))
	id, err := h.SaveAttachment(h.t.Context(), "image/png", pngOf(7))
	require.NoError(h.t, err)
	attached := []event.Attachment{{ID: id, MIME: "image/png"}, {ID: "log", MIME: "text/plain"}}
	h.log.inbox = []event.Event{event.New(event.UserMessage{Content: "Do the task", Attachments: attached})}
	return h
}

func widthsIn(request modeltest.Request) (widths []int) {
	for _, sent := range request.Images() {
		info, _ := picture.Inspect(sent.Data)
		widths = append(widths, info.Width)
	}
	return widths
}

func TestImagesReachTheModelScaledAndSurviveAResume(t *testing.T) {
	eachProvider(t, func(t *testing.T, provider string) {
		h := newHarness(t, provider, viewShot, modeltest.Say("Seen."), modeltest.Say("Again.")).withImages()
		h.outcome()
		before := h.lastRequest()
		assert.Equal(t, []int{7, 2000}, widthsIn(before))
		h.log.send("Look again")
		assert.Equal(t, "Again.", h.outcome().Answer)
		assert.Equal(t, before.Images(), h.lastRequest().Images())
	})
}

func TestImagesAreNamedInOrderAndPeopleAreToldOfUnreadableOnes(t *testing.T) {
	h := newHarness(t, model.Providers[0], viewShot, modeltest.Say("Seen."), modeltest.Say("Again.")).withImages()
	shot, err := os.ReadFile(filepath.Join(h.Root, "shot.png"))
	require.NoError(t, err)
	attach := func(name, mime string, data []byte) event.Attachment {
		id, err := h.SaveAttachment(t.Context(), mime, data)
		require.NoError(t, err)
		return event.Attachment{ID: id, MIME: mime, Name: name}
	}
	h.log.inbox = []event.Event{event.New(event.UserMessage{Content: "Do the task", Attachments: []event.Attachment{
		attach("now.png", "image/png", shot), attach("cut.png", "image/png", shot[:50]),
		attach("wanted.png", "image/png", shot), attach("phone.HEIC", "application/octet-stream", []byte{0}),
	}})}
	h.outcome()
	h.log.send("Look again")
	h.outcome()
	assert.Regexp(t, `now.png is number 1 .*\n.*cut.png .*cannot be read.*\n.*wanted.png is number 2 .*\n.*phone.HEIC`,
		h.lastRequest().Messages[0].Text)
	warnings := payloads[event.SessionWarning](h.log.stored)
	require.Len(t, warnings, 2)
	assert.Contains(t, warnings[0].Message, "cut.png")
	assert.Contains(t, warnings[1].Message, "phone.HEIC")
}

func TestOldImagesAreDroppedInBatchesAndPeoplesLast(t *testing.T) {
	views := modeltest.Together(slices.Repeat([]modeltest.Step{viewShot}, 6)...)
	h := newHarness(t, model.Providers[0], views, views, views, views, viewShot, modeltest.Say("Done.")).withImages()
	h.outcome()
	var counts []int
	for _, request := range h.server.Requests("") {
		counts = append(counts, len(request.Images()))
	}
	assert.Equal(t, []int{1, 7, 13, 19, 14, 15}, counts)
	assert.Equal(t, 7, widthsIn(h.lastRequest())[0])
}

func TestASummaryKeepsPeoplesImagesAndDropsTools(t *testing.T) {
	h := newHarness(t, model.Providers[0], modeltest.Weigh(5000, viewShot), modeltest.Say("A summary."),
		modeltest.Say("Done.")).withImages()
	h.Models[0].Window = 7000
	h.Limits.Turns = 2
	h.outcome()
	require.NotEmpty(t, payloads[event.CompactionComplete](h.log.stored), "the image counts towards the window")
	assert.Equal(t, []int{7}, widthsIn(h.lastRequest()))
}

func TestAModelThatCannotSeeGetsASentence(t *testing.T) {
	refusing := func(status, takes int, step modeltest.Step) modeltest.Step {
		return func(ctx context.Context, request modeltest.Request) modeltest.Response {
			if len(request.Images()) > takes {
				return modeltest.Response{Status: status, Text: "image input is not supported"}
			}
			return step(ctx, request)
		}
	}
	for name, c := range map[string]struct {
		isBlind                 bool
		status, takes, requests int
		warning                 string
	}{
		"known":      {true, http.StatusBadRequest, 0, 3, "cannot see images"},
		"refusing":   {false, http.StatusBadRequest, 0, 4, "cannot see images"},
		"failing":    {false, http.StatusInternalServerError, 0, 4, "cannot see images"},
		"too large":  {false, http.StatusRequestEntityTooLarge, 1, 4, "only the newest"},
		"single one": {false, http.StatusBadRequest, 1, 4, "only the newest"},
	} {
		t.Run(name, func(t *testing.T) {
			view := refusing(c.status, c.takes, viewShot)
			h := newHarness(t, model.Providers[0], view, view, refusing(c.status, c.takes, modeltest.Say("Done.")))
			h.withImages().Models[0].Blind = c.isBlind
			assert.Equal(t, "Done.", h.outcome().Answer)
			assert.Len(t, h.server.Requests(""), c.requests)
			assert.Contains(t, h.lastRequest().Messages[0].Text, "you cannot see it")
			warnings := payloads[event.SessionWarning](h.log.stored)
			require.Len(t, warnings, 1)
			assert.Contains(t, warnings[0].Message, c.warning)
		})
	}
}

func TestALimitOnImagesPerMinuteIsWaitedOut(t *testing.T) {
	limited := modeltest.Reply(modeltest.Response{Status: http.StatusTooManyRequests, Text: "input-images per min"})
	h := newHarness(t, model.Providers[0], modeltest.Once(limited, modeltest.Say("Done."))).withImages()
	h.outcome()
	assert.Len(t, h.lastRequest().Images(), 1)
}

func TestAFaultyAnswerIsSentBackOnceForEachRequest(t *testing.T) {
	h := newHarness(
		t,
		model.Providers[0],
		modeltest.Say("1"),
		modeltest.Say("2"),
		modeltest.Say("3"),
		modeltest.Say("4"),
	)
	h.CheckAnswer = func(context.Context, string) (string, error) { return "A picture is missing.", nil }
	assert.Equal(t, "2", h.outcome().Answer)
	assert.Contains(t, h.lastRequest().LastUserMessage(), "A picture is missing.")
	h.log.send("Once more")
	assert.Equal(t, "4", h.outcome().Answer)
}
