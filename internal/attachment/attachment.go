// Package attachment checks the files that people send to the agent, and puts them where the agent can read them.
package attachment

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/picture"
	"github.com/handoff/handoff/internal/refuse"
)

const (
	// MaxFiles is the most files in one message.
	MaxFiles = 20
	// MaxBytes is the size of the largest file.
	MaxBytes = 10 << 20
	// Field is the name of the attachments in the API and in forms.
	Field = "attachments"
)

// The types of everything but an image. A sender's own word for a type is never used.
const (
	Text   = "text/plain"
	Binary = "application/octet-stream"
)

// Upload is a file as it was sent. Its JSON tags are the API's.
type Upload struct {
	Name string `json:"name"`
	Data []byte `json:"data"`
}

// File is an upload that has been accepted.
type File struct {
	event.Attachment
	Data []byte
}

// ID is the same for the same bytes, so that they are stored once.
func ID(data []byte) string { return fmt.Sprintf("%.16x", sha256.Sum256(data)) }

// Accept checks the uploads of one message, gives them safe names and masks the secrets in them. A file that was sent
// twice is kept once. The error is a refusal.
func Accept(uploads []Upload, mask func(string) string) ([]File, error) {
	if err := CheckLimits(uploads, mask); err != nil {
		return nil, err
	}
	var files []File
	for _, upload := range uploads {
		file, err := accept(upload, mask)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(files, func(other File) bool { return other.Attachment == file.Attachment }) {
			files = append(files, file)
		}
	}
	return files, nil
}

// CheckLimits refuses too many uploads, or one that is too large.
func CheckLimits(uploads []Upload, mask func(string) string) error {
	if len(uploads) > MaxFiles {
		return refuse.Input(Field, "A message can have up to %d attachments. Put the others in an archive.", MaxFiles)
	}
	for _, upload := range uploads {
		if len(upload.Data) > MaxBytes {
			return refuse.Input(Field, "%s is larger than %d MB, which is the limit for an attachment.",
				safeName(mask(upload.Name)), MaxBytes>>20)
		}
	}
	return nil
}

func accept(upload Upload, mask func(string) string) (File, error) {
	file := File{Data: upload.Data}
	file.Name = safeName(mask(upload.Name))
	image, err := picture.Inspect(upload.Data)
	switch {
	case err == nil:
		file.MIME = image.MIME
	case errors.Is(err, picture.ErrTooLarge):
		return file, refuse.Because(Field, fmt.Errorf("the attachment %s cannot be used: %w", file.Name, err))
	case isText(upload.Data):
		file.MIME = Text
		file.Data = maskText(upload.Data, mask)
	default:
		file.MIME = Binary
	}
	file.ID = ID(file.Data)
	return file, nil
}

// Of returns what a message says of its files.
func Of(files []File) (attachments []event.Attachment) {
	for _, file := range files {
		attachments = append(attachments, file.Attachment)
	}
	return attachments
}
