package tool

import (
	"fmt"
	"io"

	"github.com/handoff/handoff/internal/picture"
)

// maxUnscaledBytes is the largest image that a result carries as it is. In base64 it fits in an executor's reply.
const maxUnscaledBytes = 4 << 20

// Image is a picture in a tool's result.
type Image struct {
	// Name is what the agent can cite the picture by. It may be empty.
	Name string `json:"name,omitempty"`
	Data []byte `json:"data"`
}

// viewImage adds an image file to the call's result.
func viewImage(in invocation, name string, file io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(file, picture.MaxBytes+1))
	switch {
	case err != nil:
		return err
	case len(data) > picture.MaxBytes:
		return fmt.Errorf("%s is an image of more than %d MiB; view a smaller copy", name, picture.MaxBytes>>20)
	case len(data) > maxUnscaledBytes:
		data, _, err = picture.Fit(data)
	default:
		_, err = picture.Inspect(data)
	}
	if err != nil {
		return fmt.Errorf("the image %s cannot be shown: %w", name, err)
	}
	*in.images = append(*in.images, Image{Name: name, Data: data})
	return nil
}
