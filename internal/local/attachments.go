package local

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/event"
)

// Attachments is the directory that stores one session's images and attached files. An image's ID is its path.
type Attachments string

// Save writes a file, and returns its ID. The same bytes get the same ID.
func (dir Attachments) Save(_ context.Context, mime string, data []byte) (string, error) {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(string(dir), fmt.Sprintf("%.16x.%s", sha256.Sum256(data), filepath.Base(mime)))
	return path, os.WriteFile(path, data, 0o600)
}

// Load reads a file that Save wrote, even if the directory has moved since.
func (dir Attachments) Load(_ context.Context, id string) ([]byte, error) {
	return os.ReadFile(filepath.Join(string(dir), filepath.Base(id)))
}

// Add stores the files of a person's message. It returns them as the message names them, and the notice that tells the
// model where they are, which is empty if there are none.
func (dir Attachments) Add(
	ctx context.Context, files []attachment.File,
) (attached []event.Attachment, notice event.UserMessage, err error) {
	if len(files) == 0 {
		return nil, notice, nil
	}
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return nil, notice, err
	}
	folder := attachment.Folder(dir)
	for _, file := range files {
		err = folder.Write(file)
		if err == nil && file.IsImage() {
			file.ID, err = dir.Save(ctx, file.MIME, file.Data)
		}
		if err != nil {
			return nil, notice, fmt.Errorf("saving the attachment %s: %w", file.Name, err)
		}
		attached = append(attached, file.Attachment)
	}
	return attached, folder.Notice(attachment.Of(files)), nil
}
