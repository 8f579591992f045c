package web

import (
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/web/internal/httpx"
)

// maxLargeRequests is how many requests with a large body a node holds in memory at once. Others wait their turn.
const maxLargeRequests = 3

// admitBody limits the size of a request's body. Only someone who is signed in may send a large one, and only to a
// route that takes attachments. The caller must call release when the request is over.
func (s *server) admitBody(c *gin.Context) (release func(), _ error) {
	release = func() {}
	limit := int64(httpx.MaxBodyBytes)
	if s.routes.TakesUploads(c) && httpx.VisitorOf(c).SignedIn() {
		limit = httpx.MaxUploadBytes
	}
	length := c.Request.ContentLength
	if length > limit {
		return release, &http.MaxBytesError{Limit: limit}
	}
	c.Request.Body = http.MaxBytesReader(c.Writer, c.Request.Body, limit)
	if limit == httpx.MaxBodyBytes || length >= 0 && length <= httpx.MaxBodyBytes {
		return release, nil
	}
	select {
	case s.largeRequests <- struct{}{}:
	case <-c.Request.Context().Done():
		return release, c.Request.Context().Err()
	}
	_ = http.NewResponseController(c.Writer).SetReadDeadline(time.Now().Add(httpx.UploadTimeout))
	return func() { <-s.largeRequests }, nil
}

// readUploads adds the fields of a multipart form to the request's PostForm, and keeps its files for httpx.UploadsOf.
// It keeps just enough of what is past a limit for the verb to refuse it, so that the form comes back with its text.
func readUploads(c *gin.Context) error {
	parts, err := c.Request.MultipartReader()
	if errors.Is(err, http.ErrNotMultipart) {
		return nil
	}
	if err != nil {
		return err
	}
	c.Request.MultipartForm = &multipart.Form{} // Or gin would try to parse the body again.
	var uploads []attachment.Upload
	for range maxFormParts {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // A body that was cut short wraps io.EOF.
			httpx.SetUploads(c, uploads)
			return nil
		}
		if err != nil {
			return err
		}
		data, err := io.ReadAll(io.LimitReader(part, attachment.MaxBytes+1))
		switch {
		case err != nil:
			return err
		case part.FormName() != attachment.Field:
			c.Request.PostForm.Add(part.FormName(), string(data))
		case part.FileName() != "" && len(uploads) <= attachment.MaxFiles: // An empty file input has no name.
			uploads = append(uploads, attachment.Upload{Name: part.FileName(), Data: data})
		}
	}
	return multipart.ErrMessageTooLarge
}

// maxFormParts is the limit that mime/multipart has for the forms that it parses itself.
const maxFormParts = 1000
