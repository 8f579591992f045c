package resource

import (
	"context"
	"net/http"
	"slices"
)

// imageTypes are the formats that are served. SVG is left out because it can hold a script.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// Image is an attachment, with the headers to serve it under.
type Image struct {
	ContentType  string `header:"Content-Type"`
	CacheControl string `header:"Cache-Control"`
	Body         []byte
}

// LoadImage detects an attachment's type from its bytes, because the tool that declared a type is not trusted. Anything
// that is not an image is served as a PNG, which a browser simply fails to show.
func (s *Service) LoadImage(ctx context.Context, taskID, id string) (*Image, error) {
	attachment, err := s.store.Attachment(ctx, taskID, id)
	at := slices.Index(imageTypes, http.DetectContentType(attachment.Data))
	// Without the cache, each live update of a call would load its image again.
	return &Image{imageTypes[max(at, 0)], "private, max-age=600", attachment.Data}, err
}
