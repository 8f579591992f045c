package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/picture"
	"github.com/handoff/handoff/internal/plainjson"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxTextBytes = 32_000
	maxImages    = 5
)

// ImageNameKey is the key in an image's _meta under which a server may name it.
const ImageNameKey = "handoff/name"

// Result is the result of a tool call.
type Result struct {
	Text   string
	Failed bool
	Images []Image
}

// Image is a picture in a result.
type Image struct {
	Name, MIME string
	Data       []byte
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
	r.Text = untrusted.Clip(clean(strings.Join(parts, "\n")), maxTextBytes)
	if r.Text == "" && len(r.Images) == 0 {
		r.Text = "[no output]"
	}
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
		name, _ := content.Meta[ImageNameKey].(string)
		return r.takeImage(name, content.Data)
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
		return r.takeImage("", blob)
	}
	return fmt.Sprintf("[binary data left out: %s, %d bytes]", resource.MIMEType, len(resource.Blob))
}

// takeImage goes by the image's bytes, since servers declare wrong types. It returns why the image is left out, or "".
func (r *Result) takeImage(name string, data []byte) string {
	info, err := picture.Inspect(data)
	switch {
	case err != nil:
		return fmt.Sprintf("[image left out: %v]", err)
	case len(data) > picture.MaxBytes:
		return fmt.Sprintf("[image left out: it is larger than %d MiB]", picture.MaxBytes>>20)
	case len(r.Images) == maxImages:
		return fmt.Sprintf("[image left out: a result may have %d]", maxImages)
	}
	r.Images = append(r.Images, Image{Name: name, MIME: info.MIME, Data: data})
	return ""
}
