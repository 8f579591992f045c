package trigger_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/github/githubtest"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/settings"
	"github.com/handoff/handoff/internal/task"
)

// screenshot uploads an image of the given width, and returns its address.
func (w *world) screenshot(width int) string {
	var data bytes.Buffer
	w.ok(png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1))))
	return w.repo.Upload(data.Bytes())
}

func (w *world) widthsOf(t task.Task, attachments []event.Attachment) (widths []int) {
	for _, a := range attachments {
		stored, err := w.services.Store.Attachment(w.ctx, t.ID, a.ID)
		w.ok(err)
		header, err := png.DecodeConfig(bytes.NewReader(stored.Data))
		w.ok(err)
		widths = append(widths, header.Width)
	}
	return widths
}

func TestAnAppGetsTheImagesThatAPrivateIssueShows(t *testing.T) {
	w := newWorld(t)
	w.useApp()
	first := w.screenshot(1)
	number, err := w.repo.OpenIssue(w.ada, "Broken layout", fmt.Sprintf(
		"![before](%s)\n\n<IMG width=\"9\" SRC=\"%s\" />\n\n<!-- ![hidden](%s) -->\n\n`![code](%s)` ![again](%[1]s)",
		first, w.screenshot(2), w.screenshot(90), w.screenshot(91)))
	w.ok(err, w.repo.Comment(w.eve, number, "![outsider]("+w.screenshot(92)+")"),
		w.repo.Comment(w.ada, number, "/handoff like ![this][1]\n\n[1]: "+w.screenshot(3)))
	started := w.one()
	assert.Equal(t, []int{3, 1, 2}, w.widthsOf(started, started.Inbox[0].Attachments))
	assert.Equal(t, path.Base(first)+".png", started.Attachments[1].Name)

	w.ok(w.repo.Comment(w.ada, number, "/handoff and ![this]("+w.screenshot(4)+")"))
	assert.Equal(t, []int{4}, w.widthsOf(started, w.one().Inbox[1].Attachments))
}

func TestAReviewsImagesReachTheTaskAndABlindModelIsReported(t *testing.T) {
	w := newWorld(t)
	w.ok(w.services.Settings.SaveModel(w.ctx, settings.Model{
		Config: model.Config{Provider: model.Anthropic, Model: "small", APIKey: "key", Images: model.ImagesOff},
	}))
	reviewed, number := w.inReview()
	w.ok(w.repo.AddReview(w.ada, number, githubtest.Review{
		State: "changes_requested", Body: "![](" + w.screenshot(1) + ")",
		Comments: []githubtest.LineComment{{Path: "price.txt", Line: 1, Body: "![](" + w.screenshot(2) + ")"}},
	}))
	assert.ElementsMatch(t, []int{1, 2}, w.widthsOf(reviewed, w.one().Inbox[0].Attachments))
	assert.Contains(t, w.repo.Issue(number).Comments[0].Body, "cannot see images")
}

func TestNoImageIsFetchedFromAnotherHost(t *testing.T) {
	w := newWorld(t)
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		t.Errorf("another host was asked for %s", request.URL)
	}))
	defer other.Close()
	number, err := w.repo.OpenIssue(
		w.ada,
		"Broken",
		fmt.Sprintf("/handoff ![](%s/a.png) ![](%s) ![](%s) ![](%s) ![](%s)",
			other.URL, w.repo.UploadElsewhere(other.URL+"/b.png"), w.repo.Upload([]byte("<svg/>")),
			w.repo.Upload([]byte("GIF89a\xff\xff\xff\xff\x00\x00\x00")), w.screenshot(1)),
	)
	w.ok(err)
	started := w.one()
	assert.Equal(t, []int{1}, w.widthsOf(started, started.Attachments))
	assert.Regexp(t, `(?s)a\.png: it is not on one of GitHub's own hosts.*own hosts.*not PNG.*too many pixels`,
		started.Prompt)
	assert.NotContains(t, started.Prompt, "jwt")
	require.NotEmpty(t, w.repo.Issue(number).Comments)
	assert.Contains(t, w.repo.Issue(number).Comments[0].Body, "goes without 3 images")
}
