package local

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// Attachments is the directory that stores one session's images. An attachment's ID is its path.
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
