package web

import (
	"context"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gin-gonic/gin"
)

// imageTypes cannot hold a script, as SVG can.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

type imageAnswer struct {
	ContentType  string `header:"Content-Type"`
	CacheControl string `header:"Cache-Control"`
	Body         []byte
}

// image takes the type from the bytes, since the tool that named one is not trusted. Anything but
// an image is called a PNG, which a browser then only fails to show.
func (s *server) image(ctx context.Context, taskID, id string) (*imageAnswer, error) {
	attachment, err := s.store.Attachment(ctx, taskID, id)
	at := slices.Index(imageTypes, http.DetectContentType(attachment.Data))
	// Without the cache, each live update of a call would load its image again.
	return &imageAnswer{imageTypes[max(at, 0)], "private, max-age=600", attachment.Data}, err
}

func (s *server) showAttachment(c *gin.Context) error {
	image, err := s.image(c.Request.Context(), c.Param("id"), c.Param("attachment"))
	if err == nil {
		c.Header("Cache-Control", image.CacheControl)
		c.Data(http.StatusOK, image.ContentType, image.Body)
	}
	return err
}

func (s *server) routeAttachmentAPI(api huma.API) {
	op := operation("GET "+taskRoute+"/attachments/{attachment}", taskReader, http.StatusOK, "Get an attachment")
	op.Responses = map[string]*huma.Response{
		"200": {Description: "An image that a tool returned", Content: map[string]*huma.MediaType{
			"image/*": {Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}},
		}},
	}
	huma.Register(api, op, func(ctx context.Context, in *struct {
		TaskPath
		Attachment string `path:"attachment"`
	}) (*imageAnswer, error) {
		return s.image(ctx, in.ID, in.Attachment)
	})
}
