package sdkserver

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"os"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/picture"
)

// sdkAttachment has the fields of every type of attachment in the SDKs.
type sdkAttachment struct{ Type, Path, FilePath, Text, Data, DisplayName string }

// attach adds to a message the files that it brings, and the text about those that it only points at.
func (s *session) attach(m *message, attachments []sdkAttachment) (err error) {
	var uploads []attachment.Upload
	for _, a := range attachments {
		switch a.Type {
		case "file", "directory":
			// The agent reads anything but an image with a tool, which needs permission as usual.
			path := tool.Absolute(s.dir, a.Path)
			m.attachments += fmt.Sprintf("The user attached the %s %s.\n", a.Type, path)
			if isImageFile(path) {
				image, err := attachment.Read(path)
				if err != nil {
					return err
				}
				uploads = append(uploads, image...)
			}
		case "selection":
			m.attachments += fmt.Sprintf("<selection file=%q>\n%s\n</selection>\n", a.FilePath, a.Text)
		case "blob":
			data, err := base64.StdEncoding.DecodeString(a.Data)
			if err != nil || len(data) == 0 {
				return errors.New("a blob attachment needs data, in base64")
			}
			uploads = append(uploads, attachment.Upload{Name: cmp.Or(a.DisplayName, "blob"), Data: data})
		default:
			return fmt.Errorf("attachments of the type %q are not supported by Handoff", a.Type)
		}
	}
	m.files, err = attachment.Accept(uploads, s.mask)
	return err
}

func isImageFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 512)
	length, _ := file.Read(start) // What could not be read is no image.
	return picture.TypeOf(start[:length]) != ""
}

// withBlobs gives a user message's attachments the SDKs' form, without their data. A typed SDK refuses any other.
func withBlobs(e event.Event, attachments []event.Attachment) event.Event {
	var blobs []object
	for _, a := range attachments {
		blobs = append(blobs, object{"type": "blob", "mimeType": a.MIME, "displayName": a.Name})
	}
	message, _ := event.As[userMessage](e)
	e.Data = event.New(struct {
		userMessage
		Attachments []object `json:"attachments"`
	}{message, blobs}).Data
	return e
}
