package api

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humagin"
	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/stream"
)

type eventQuery struct {
	TaskPath
	After       int64  `query:"after" minimum:"0" doc:"The seq of the last event that the client has"`
	PerPage     int    `query:"per_page" default:"1000" minimum:"1" maximum:"1000"`
	LastEventID string `header:"Last-Event-ID" doc:"Takes the place of after"`
}

type eventList struct {
	Events    []event.Event `json:"events"`
	NextAfter int64         `json:"next_after" doc:"The value of after for the next call"`
	HasMore   bool          `json:"has_more"`
}

type patchAnswer struct {
	ContentType string `header:"Content-Type"`
	Truncated   string `header:"X-Diff-Truncated" doc:"true if the patch was too large, and lacks its last files"`
	Body        []byte
}

func (h *handlers) routeLogAPI(api huma.API) {
	events := operation("GET "+taskRoute+"/events", httpx.TaskReader, http.StatusOK, "List or stream events")
	events.Responses = map[string]*huma.Response{"200": {Description: "The log", Content: map[string]*huma.MediaType{
		"application/json":  {Schema: api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[eventList](), true, "")},
		"text/event-stream": {Schema: &huma.Schema{Type: huma.TypeString}},
	}}}
	huma.Register(api, events, func(ctx context.Context, in *eventQuery) (*huma.StreamResponse, error) {
		t, err := h.store.Task(ctx, in.ID)
		serve := h.routes.Adapt(func(c *gin.Context) error {
			if httpx.WantsStream(c) {
				return h.feeds.Serve(c, t.ID, eventWriter{c})
			}
			return h.listEvents(c, in)
		})
		return &huma.StreamResponse{Body: func(ctx huma.Context) { serve(humagin.Unwrap(ctx)) }}, err
	})

	diff := operation("GET "+taskRoute+"/diff", httpx.TaskReader, http.StatusOK, "Get the diff")
	diff.Responses = map[string]*huma.Response{
		"200": {Description: "A unified diff", Content: map[string]*huma.MediaType{
			"text/plain": {Schema: &huma.Schema{Type: huma.TypeString}},
		}},
	}
	huma.Register(api, diff, func(ctx context.Context, in *diffQuery) (*patchAnswer, error) {
		stored, err := h.diffOf(ctx, in)
		return &patchAnswer{"text/plain; charset=utf-8", strconv.FormatBool(stored.Truncated), stored.Patch}, err
	})
}

func (h *handlers) listEvents(c *gin.Context, in *eventQuery) error {
	after, err := stream.ResumeSeq(c)
	if err != nil {
		return err
	}
	events, err := h.store.Events(c.Request.Context(), in.ID, after, in.PerPage+1)
	if err != nil {
		return err
	}
	list := eventList{
		Events:    events[:min(len(events), in.PerPage)],
		NextAfter: after,
		HasMore:   len(events) > in.PerPage,
	}
	if len(list.Events) > 0 {
		list.NextAfter = list.Events[len(list.Events)-1].Seq
	}
	if list.HasMore {
		c.Header("Link", h.link(*c.Request.URL, "next", "after", list.NextAfter))
	}
	c.JSON(http.StatusOK, list)
	return nil
}

// eventRenderer renders each event of a log as one server-sent event. The API's stream has no other state.
type eventRenderer struct{}

func newEventRenderer(context.Context, string, int64) (stream.Renderer[struct{}], error) {
	return eventRenderer{}, nil
}

func (eventRenderer) Render(_ context.Context, stored, ephemeral []event.Event) (string, error) {
	var text strings.Builder
	for _, e := range slices.Concat(ephemeral, stored) {
		text.WriteString(stream.EventStart(e.Seq))
		if err := json.NewEncoder(&text).Encode(e); err != nil {
			return "", err
		}
		text.WriteString("\n")
	}
	return text.String(), nil
}

func (eventRenderer) State(context.Context, bool) (struct{}, error) { return struct{}{}, nil }

// eventWriter sends rendered events to a client unchanged.
type eventWriter struct{ c *gin.Context }

func (w eventWriter) WriteChunk(chunk stream.Chunk) { stream.Write(w.c, chunk.Text) }

func (eventWriter) WriteState(struct{}, bool) error { return nil }
