package modeltest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/model"
)

const (
	// maxImageBytes is Anthropic's limit on an image in base64, the lowest of the providers'.
	maxImageBytes = 5 << 20
	// tokensPerImage is what every image counts for, whatever its size.
	tokensPerImage = 1000
)

// Images returns the images of every message and tool result, oldest first.
func (r Request) Images() []model.Image {
	var images []model.Image
	for _, m := range r.Messages {
		images = append(images, m.Images...)
	}
	return images
}

// content is a message's content in any of the formats. It decodes from a string, or from a list of parts.
type content []contentPart

type contentPart struct {
	Text   string
	Source *imageSource
	URL    *imageURL `json:"image_url"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]contentPart)(c))
	}
	*c = content{{}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) text() (text string) {
	for _, part := range c {
		text += part.Text
	}
	return text
}

func (c content) images() (images []model.Image) {
	for _, part := range c {
		if part.Source != nil {
			images = append(images, model.Image{MIME: part.Source.MIME, Data: part.Source.Data})
		}
		if part.URL != nil {
			images = append(images, model.Image{MIME: part.URL.MIME, Data: part.URL.Data})
		}
	}
	return images
}

// imageSource is an image in Anthropic's format.
type imageSource struct {
	MIME string `json:"media_type"`
	Data []byte
}

// imageURL is an image in OpenAI's formats. It decodes from a data URL, or from an object that holds one.
type imageURL model.Image

func (i *imageURL) UnmarshalJSON(data []byte) (err error) {
	var object struct{ URL string }
	if json.Unmarshal(data, &object.URL) != nil {
		if err := json.Unmarshal(data, &object); err != nil {
			return err
		}
	}
	mime, encoded, _ := strings.Cut(strings.TrimPrefix(object.URL, "data:"), ";base64,")
	i.MIME = mime
	i.Data, err = base64.StdEncoding.DecodeString(encoded)
	return err
}

// returnImagesToResults moves the images that follow tool results back into them, so that a request looks the same in
// every format.
func (r *Request) returnImagesToResults() {
	for i, m := range slices.Backward(r.Messages) {
		if m.Role != model.RoleUser || m.Images == nil {
			continue
		}
		isSource := func(result model.Message) bool {
			return m.Text == "Images in the result of call "+result.CallID+":"
		}
		if source := slices.IndexFunc(r.Messages[:i], isSource); source >= 0 {
			r.Messages[source].Images = m.Images
			r.Messages = slices.Delete(r.Messages, i, i+1)
			for t := range r.thoughts {
				if r.thoughts[t].message > i {
					r.thoughts[t].message--
				}
			}
		}
	}
}

// checkImages refuses an image that is too large, or that is not of the type that it claims.
func (r Request) checkImages() error {
	for _, image := range r.Images() {
		if actual := http.DetectContentType(image.Data); actual != image.MIME {
			return fmt.Errorf("an image was sent as %q, but is %q", image.MIME, actual)
		}
		if size := base64.StdEncoding.EncodedLen(len(image.Data)); size > maxImageBytes {
			return fmt.Errorf("image exceeds 5 MB maximum: %d bytes > %d bytes", size, maxImageBytes)
		}
	}
	return nil
}

// tokens makes up the size of a request: four bytes of text are a token.
func (r Request) tokens() int {
	size := len(r.Body)
	for _, image := range r.Images() {
		size += 4*tokensPerImage - base64.StdEncoding.EncodedLen(len(image.Data))
	}
	return size / 4
}
