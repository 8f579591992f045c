package stream_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/live"
	"github.com/handoff/handoff/internal/store/storetest"
	"github.com/handoff/handoff/web/stream"
)

// panickingRenderer panics on any ephemeral event.
type panickingRenderer struct{}

func (panickingRenderer) Render(_ context.Context, _, ephemeral []event.Event) (string, error) {
	if len(ephemeral) > 0 {
		panic("a bug in a renderer")
	}
	return "", nil
}

func (panickingRenderer) State(context.Context, bool) (struct{}, error) { return struct{}{}, nil }

// callbackWriter calls a function each time that its client is up to date.
type callbackWriter struct{ upToDate func() }

func (callbackWriter) WriteChunk(stream.Chunk) {}

func (w callbackWriter) WriteState(struct{}, bool) error {
	w.upToDate()
	return nil
}

func TestAPanicInAFeedEndsOnlyItsStreams(t *testing.T) {
	db := storetest.Open(t, filepath.Join(t.TempDir(), "handoff.db"))
	server := &stream.Server{
		Store:       db,
		Admit:       func(*gin.Context) (func(), error) { return func() {}, nil },
		Reauthorize: func(*gin.Context) error { return nil },
	}
	feeds := stream.NewFeeds(server, func(context.Context, string, int64) (stream.Renderer[struct{}], error) {
		return panickingRenderer{}, nil
	})
	ctx, disconnect := context.WithTimeout(t.Context(), time.Minute)
	defer disconnect()
	watch := func(upToDate func()) error {
		c, _ := gin.CreateTestContext(httptest.NewRecorder())
		c.Request = httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
		return feeds.Serve(c, "task", callbackWriter{upToDate})
	}

	// The event is published after the watcher has joined, so the feed's own goroutine renders it.
	err := watch(func() {
		db.Hub.Publish(live.Notice{Topic: "task", Event: new(event.NewEphemeral(event.MessageDelta{}))})
	})
	require.ErrorContains(t, err, "a bug in a renderer")
	assert.NoError(t, watch(disconnect), "the next watcher gets a new feed")
}
