package web

import (
	"context"
	"net/http"
	"reflect"
	"strconv"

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
	events := operation("GET "+taskRoute+"/events", http.StatusOK, "List or stream events")
	events.Responses = map[string]*huma.Response{"200": {Description: "The log", Content: map[string]*huma.MediaType{
		"application/json":  {Schema: api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[eventList](), true, "")},
		"text/event-stream": {Schema: &huma.Schema{Type: huma.TypeString}},
	}}}
	huma.Register(api, events, func(ctx context.Context, in *eventQuery) (*huma.StreamResponse, error) {
		_, err := s.Store.Task(ctx, in.ID)
		serve := s.handle(func(c *gin.Context) error { return s.serveEvents(c, in) })
		return &huma.StreamResponse{Body: func(ctx huma.Context) { serve(humagin.Unwrap(ctx)) }}, err
	})

	diff := operation("GET "+taskRoute+"/diff", http.StatusOK, "Get the diff")
	diff.Responses = map[string]*huma.Response{"200": {Description: "A unified diff", Content: map[string]*huma.MediaType{
		"text/plain": {Schema: &huma.Schema{Type: huma.TypeString}},
	}}}
	huma.Register(api, diff, func(ctx context.Context, in *TaskPath) (*patchAnswer, error) {
		if _, err := s.Store.Task(ctx, in.ID); err != nil {
			return nil, err
		}
		stored, err := s.Store.Diff(ctx, in.ID)
		return &patchAnswer{"text/plain; charset=utf-8", strconv.FormatBool(stored.Truncated), stored.Patch}, err
	})
}

func (s *server) serveEvents(c *gin.Context, in *eventQuery) error {
	log, err := s.resumeLog(c, in.ID)
	if err != nil {
		return err
	}
	if wantsStream(c) {
		return s.streamEvents(c, log)
	}
	events, err := s.Store.Events(c.Request.Context(), in.ID, log.after, in.PerPage+1)
	if err != nil {
		return err
	}
	list := eventList{Events: events[:min(len(events), in.PerPage)], NextAfter: log.after, HasMore: len(events) > in.PerPage}
	if len(list.Events) > 0 {
		list.NextAfter = list.Events[len(list.Events)-1].Seq
	}
	if list.HasMore {
		c.Header("Link", s.link(*c.Request.URL, "next", "after", list.NextAfter))
	}
	c.JSON(http.StatusOK, list)
	return nil
}

func (s *server) streamEvents(c *gin.Context, log *logReader) error {
	sendAll := func(events []event.Event) error {
		for _, e := range events {
			if err := send(c, e.Seq, e); err != nil {
				return err
			}
		}
		return nil
	}
	return s.follow(c, log.taskID, 0, func(latest news) error {
		if err := sendAll(latest.ephemeral); err != nil || !latest.stored {
			return err
		}
		return log.catchUp(c.Request.Context(), sendAll)
	})
}
