package event

import (
	"strings"
)

// Attachment is a file that a person sent or a tool returned. It is stored apart from the log.
type Attachment struct {
	ID   string `json:"id"`
	MIME string `json:"mimeType"`
	// Name is the file's name, if it has one.
	Name string `json:"name,omitempty"`
}

// IsImage reports whether the model is to be shown the file.
func (a Attachment) IsImage() bool { return strings.HasPrefix(a.MIME, "image/") }
