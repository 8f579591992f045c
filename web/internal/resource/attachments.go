package resource

import (
	"cmp"
	"context"
	"mime"
	"slices"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/picture"
)

// Attachment is a stored file, with the headers to serve it under.
type Attachment struct {
	ContentType  string `header:"Content-Type"`
	Disposition  string `header:"Content-Disposition"`
	CacheControl string `header:"Cache-Control"`
	Body         []byte
}

// LoadAttachment detects a file's type from its bytes, because neither a person's nor a tool's word is trusted. Only a
// PNG, JPEG, GIF or WebP is shown. Anything else, such as HTML or SVG, is a download with no type.
func (s *Service) LoadAttachment(ctx context.Context, taskID, id string) (*Attachment, error) {
	stored, err := s.store.Attachment(ctx, taskID, id)
	if err != nil {
		return nil, err
	}
	t, err := s.store.Task(ctx, taskID)
	if err != nil {
		return nil, err
	}
	parameters := map[string]string{}
	if i := slices.IndexFunc(t.Attachments, func(a event.Attachment) bool { return a.ID == id }); i >= 0 {
		parameters["filename"] = t.Attachments[i].Name
	}
	imageType := picture.TypeOf(stored.Data)
	disposition := "inline"
	if imageType == "" {
		disposition = "attachment"
	}
	return &Attachment{
		ContentType: cmp.Or(imageType, attachment.Binary),
		Disposition: mime.FormatMediaType(disposition, parameters),
		// Without the cache, each live update of a call would load its image again.
		CacheControl: "private, max-age=600",
		Body:         stored.Data,
	}, nil
}

// largestThumbnail is the size of the largest image that is its own thumbnail.
const largestThumbnail = 1 << 20

// Shrink makes a large image light enough for a page that has many. It leaves any other file as it is.
func (a *Attachment) Shrink() {
	if len(a.Body) <= largestThumbnail {
		return
	}
	if fitted, info, err := picture.Fit(a.Body); err == nil {
		a.Body = fitted
		a.ContentType = info.MIME
	}
}
