package httpx

import (
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/attachment"
)

const (
	// MaxUploadBytes fits a message with every attachment that it may have, in base64.
	MaxUploadBytes = 300 << 20
	// UploadTimeout is how long a client may take to send such a message.
	UploadTimeout = 10 * time.Minute
)

type uploadsKey struct{}

// PostWithUploads is like Post, for a form that can have attachments.
func (r *Routes) PostWithUploads(path string, needs Requirement, h Handler) {
	r.AllowUploads(http.MethodPost, path)
	r.Post(path, needs, h)
}

// AllowUploads lets a route have a body of up to MaxUploadBytes.
func (r *Routes) AllowUploads(method, path string) {
	if r.withUploads == nil {
		r.withUploads = map[string]bool{}
	}
	r.withUploads[method+" "+path] = true
}

// TakesUploads reports whether the request's route can have attachments.
func (r *Routes) TakesUploads(c *gin.Context) bool { return r.withUploads[RouteOf(c)] }

// SetUploads keeps the files of a form.
func SetUploads(c *gin.Context, uploads []attachment.Upload) { c.Set(uploadsKey{}, uploads) }

// UploadsOf returns the files of a form.
func UploadsOf(c *gin.Context) []attachment.Upload {
	value, _ := c.Get(uploadsKey{})
	uploads, _ := value.([]attachment.Upload)
	return uploads
}
