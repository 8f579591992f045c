package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/plainjson"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxTextBytes  = 32_000
	maxImageBytes = 3 << 20
	maxImageSide  = 8000 // Pixels.
	maxImages     = 5
)

// Result is the result of a tool call.
type Result struct {
	Text   string
	Failed bool
	Images []Image
}

// Image is a picture in a result.
type Image struct {
	MIME string
	Data []byte
}

func resultOf(answer *sdk.CallToolResult, clean func(string) string) Result {
	r := Result{Failed: answer.IsError}
	var parts []string
	for _, content := range answer.Content {
		if text := r.take(content); text != "" {
			parts = append(parts, text)
		}
	}
	structured := answer.StructuredContent
	isCopy := func(text string) bool { return encodes(text, structured) }
	if structured != nil && !slices.ContainsFunc(parts, isCopy) {
		parts = append(parts, compactJSON(structured))
	}
	r.Text = untrusted.Clip(cmp.Or(clean(strings.Join(parts, "\n")), "[no output]"), maxTextBytes)
	return r
}

// encodes reports whether text is the JSON form of structured. Servers send such a copy for the sake of older clients.
func encodes(text string, structured any) bool {
	var decoded any
	return json.Unmarshal([]byte(text), &decoded) == nil && reflect.DeepEqual(decoded, structured)
}

// compactJSON leaves <, > and & as they are, so that a secret that holds one is still recognised.
func compactJSON(value any) string {
	encoded, _ := plainjson.Marshal(value) // It was decoded from JSON.
	return string(encoded)
}

// take returns the text for one part of a result. If the part is an image, it also adds the image to r.
func (r *Result) take(content sdk.Content) string {
	switch content := content.(type) {
	case *sdk.TextContent:
		return content.Text
	case *sdk.ImageContent:
		return r.takeImage(content.MIMEType, content.Data)
	case *sdk.AudioContent:
		return fmt.Sprintf("[audio left out: %s, %d bytes]", content.MIMEType, len(content.Data))
	case *sdk.ResourceLink:
		link := fmt.Sprintf("[link to resource %s: %s] %s", content.Name, content.URI, content.Description)
		return strings.TrimSpace(link)
	case *sdk.EmbeddedResource:
		if content.Resource != nil {
			return fmt.Sprintf("[resource %s]\n%s", content.Resource.URI, r.takeResource(content.Resource))
		}
	}
	return ""
}

func (r *Result) takeResource(resource *sdk.ResourceContents) string {
	switch blob := resource.Blob; {
	case len(blob) == 0:
		return resource.Text
	case utf8.Valid(blob) && !bytes.Contains(blob, []byte{0}):
		return string(blob)
	case strings.HasPrefix(resource.MIMEType, "image/"):
		return r.takeImage(resource.MIMEType, blob)
	}
	return fmt.Sprintf("[binary data left out: %s, %d bytes]", resource.MIMEType, len(resource.Blob))
}

func (r *Result) takeImage(declared string, data []byte) string {
	mime := strings.Replace(strings.ToLower(declared), "image/jpg", "image/jpeg", 1)
	flaw := imageFlaw(mime, data)
	if len(r.Images) == maxImages {
		flaw = fmt.Sprintf("a result may have %d", maxImages)
	}
	if flaw != "" {
		return "[image left out: " + flaw + "]"
	}
	r.Images = append(r.Images, Image{MIME: mime, Data: data})
	return fmt.Sprintf("[image: %s, %d bytes]", mime, len(data))
}

// imageFlaw returns why an image should not be stored and shown to people, or "" if it is acceptable.
func imageFlaw(mime string, data []byte) string {
	readHeader, accepted := map[string]func(io.Reader) (image.Config, error){
		"image/png":  png.DecodeConfig,
		"image/jpeg": jpeg.DecodeConfig,
		"image/gif":  gif.DecodeConfig,
		"image/webp": nil,
	}[mime]
	switch {
	case !accepted:
		return "it is not PNG, JPEG, GIF or WebP"
	case len(data) > maxImageBytes:
		return fmt.Sprintf("it is larger than %d MiB", maxImageBytes>>20)
	case http.DetectContentType(data) != mime:
		return "its bytes are not " + mime
	case readHeader == nil:
		return ""
	}
	header, err := readHeader(bytes.NewReader(data))
	if err != nil {
		return "it is damaged"
	}
	if max(header.Width, header.Height) > maxImageSide {
		return fmt.Sprintf("it is more than %d pixels wide or high", maxImageSide)
	}
	return ""
}
