package resource

import (
	"context"
	"net/http"
	"slices"
)

// imageTypes cannot hold a script, as SVG can.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

type Image struct {
	ContentType  string `header:"Content-Type"`
	CacheControl string `header:"Cache-Control"`
	Body         []byte
}

// LoadImage takes the type from the bytes, since the tool that named one is not trusted. Anything but
// an image is called a PNG, which a browser then only fails to show.
func (s *Service) LoadImage(ctx context.Context, taskID, id string) (*Image, error) {
	attachment, err := s.store.Attachment(ctx, taskID, id)
	at := slices.Index(imageTypes, http.DetectContentType(attachment.Data))
	// Without the cache, each live update of a call would load its image again.
	return &Image{imageTypes[max(at, 0)], "private, max-age=600", attachment.Data}, err
}
