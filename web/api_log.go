package web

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

func (s *server) routeLogAPI(api huma.API) {
	events := operation("GET "+taskRoute+"/events", taskReader, http.StatusOK, "List or stream events")
	events.Responses = map[string]*huma.Response{"200": {Description: "The log", Content: map[string]*huma.MediaType{
		"application/json":  {Schema: api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[eventList](), true, "")},
		"text/event-stream": {Schema: &huma.Schema{Type: huma.TypeString}},
	}}}
	huma.Register(api, events, func(ctx context.Context, in *eventQuery) (*huma.StreamResponse, error) {
		t, err := s.store.Task(ctx, in.ID)
		serve := s.handle(func(c *gin.Context) error {
			if wantsStream(c) {
				return s.watch(c, t, false, apiOutlet{c})
			}
			return s.listEvents(c, in)
		})
		return &huma.StreamResponse{Body: func(ctx huma.Context) { serve(humagin.Unwrap(ctx)) }}, err
	})

	diff := operation("GET "+taskRoute+"/diff", taskReader, http.StatusOK, "Get the diff")
	diff.Responses = map[string]*huma.Response{
		"200": {Description: "A unified diff", Content: map[string]*huma.MediaType{
			"text/plain": {Schema: &huma.Schema{Type: huma.TypeString}},
		}},
	}
	huma.Register(api, diff, func(ctx context.Context, in *TaskPath) (*patchAnswer, error) {
		if _, err := s.store.Task(ctx, in.ID); err != nil {
			return nil, err
		}
		stored, err := s.store.Diff(ctx, in.ID)
		return &patchAnswer{"text/plain; charset=utf-8", strconv.FormatBool(stored.Truncated), stored.Patch}, err
	})
}

func (s *server) listEvents(c *gin.Context, in *eventQuery) error {
	after, err := placeInLog(c)
	if err != nil {
		return err
	}
	events, err := s.store.Events(c.Request.Context(), in.ID, after, in.PerPage+1)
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
		c.Header("Link", s.link(*c.Request.URL, "next", "after", list.NextAfter))
	}
	c.JSON(http.StatusOK, list)
	return nil
}

// apiNarrator makes a server-sent event of each event.
type apiNarrator struct{}

func (apiNarrator) narrate(_ context.Context, stored, ephemeral []event.Event) (string, error) {
	var text strings.Builder
	for _, e := range slices.Concat(ephemeral, stored) {
		text.WriteString(eventStart(e.Seq))
		if err := json.NewEncoder(&text).Encode(e); err != nil {
			return "", err
		}
		text.WriteString("\n")
	}
	return text.String(), nil
}

func (apiNarrator) stage(context.Context, bool) (scene, error) { return scene{}, nil }

type apiOutlet struct{ c *gin.Context }

func (o apiOutlet) tell(next passage) { write(o.c, next.text) }

func (apiOutlet) finish(*edition, bool) error { return nil }
