package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
	"github.com/handoff/handoff/web/internal/resource"
)

// WithAttachments is the part of a request's body that has files for the agent.
type WithAttachments struct {
	Attachments uploads `json:"attachments,omitempty" doc:"Up to 20 files of 10 MB, with data in base64"`
}

type uploads []attachment.Upload

// Schema leaves the check of base64 to the decoder. huma's own is a regular expression, which is many times slower.
func (uploads) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeArray, Items: &huma.Schema{
		Type: huma.TypeObject,
		Properties: map[string]*huma.Schema{
			"name": {Type: huma.TypeString},
			"data": {Type: huma.TypeString, Format: "byte"},
		},
		Required:             []string{"name", "data"},
		AdditionalProperties: false,
	}}
}

// withUploads lets an operation have a body that is large enough for attachments.
func withUploads(op huma.Operation) huma.Operation {
	op.MaxBodyBytes = httpx.MaxUploadBytes
	op.BodyReadTimeout = httpx.UploadTimeout
	return op
}

// blindModelWarnings tells someone who has sent images that the task's model cannot see them.
func (h *handlers) blindModelWarnings(ctx context.Context, t task.Task) []warning {
	if !t.HasImages() {
		return nil
	}
	why := h.tasks.WhyImagesGoUnseen(ctx, t)
	if why == "" {
		return nil
	}
	return []warning{{task.Duplicate{Kind: "images_unseen", Title: t.Title, URL: h.settings.TaskURL(t.ID)}, why}}
}

func (h *handlers) routeAttachmentAPI(api huma.API) {
	op := operation("GET "+taskRoute+"/attachments/{attachment}", httpx.TaskReader, http.StatusOK, "Get an attachment")
	op.Responses = map[string]*huma.Response{
		"200": {
			Description: "A file that a person sent, or an image that a tool returned",
			Content: map[string]*huma.MediaType{
				"image/*":         {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
				attachment.Binary: {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
			},
		},
	}
	huma.Register(api, op, func(ctx context.Context, in *struct {
		TaskPath
		Attachment string `path:"attachment"`
	}) (*resource.Attachment, error) {
		return h.resources.LoadAttachment(ctx, in.ID, in.Attachment)
	})
}
