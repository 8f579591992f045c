package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

func (h *handlers) routeAttachmentAPI(api huma.API) {
	op := operation("GET "+taskRoute+"/attachments/{attachment}", httpx.TaskReader, http.StatusOK, "Get an attachment")
	op.Responses = map[string]*huma.Response{
		"200": {Description: "An image that a tool returned", Content: map[string]*huma.MediaType{
			"image/*": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
		}},
	}
	huma.Register(api, op, func(ctx context.Context, in *struct {
		TaskPath
		Attachment string `path:"attachment"`
	}) (*resource.Image, error) {
		return h.resources.LoadImage(ctx, in.ID, in.Attachment)
	})
}
