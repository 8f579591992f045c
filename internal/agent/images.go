package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/agent/tool"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/fault"
	"github.com/handoff/handoff/internal/model"
	"github.com/handoff/handoff/internal/picture"
	"github.com/handoff/handoff/internal/untrusted"
)

// What the model reads about an image, by its name.
const (
	imageShown      = "[The image %s is number %d of those shown with this message.]"
	imageDropped    = "[The image %s was removed here to save space.]"
	imageUnseen     = "[The image %s is here, but you cannot see it. Do not guess what it shows: say so if it matters.]"
	imageUnreadable = "[The image %s is here, but it cannot be read.]"
)

const maxImageName = 300

// imageExtensions mark a file that its sender takes for an image, even if its bytes are not one that models take.
var imageExtensions = strings.Fields(".png .jpg .jpeg .gif .webp .avif .bmp .heic .tif .tiff")

// imagesOf returns the attachments that are images, without their data. A conversation holds only their IDs.
func imagesOf(attachments []event.Attachment) (images []model.Image) {
	for _, attachment := range attachments {
		if picture.IsType(attachment.MIME) ||
			slices.Contains(imageExtensions, strings.ToLower(path.Ext(attachment.Name))) {
			images = append(images, model.Image{ID: attachment.ID, Name: untrusted.Line(attachment.Name, maxImageName)})
		}
	}
	return images
}

// saveImages stores the images of a tool's result. The notes tell the model each one's name, or why it was left out.
func (c *Config) saveImages(
	ctx context.Context,
	images []tool.Image,
) (saved []event.Attachment, notes string, _ error) {
	for _, image := range images[:min(len(images), maxImagesSent)] {
		info, err := picture.Inspect(image.Data) // An executor's replies are untrusted.
		if err == nil && c.SaveAttachment == nil {
			err = errors.New("this session keeps no images")
		}
		if err != nil {
			notes += fmt.Sprintf("[image left out: %v]\n", err)
			continue
		}
		id, err := c.SaveAttachment(ctx, info.MIME, image.Data)
		if err != nil {
			return nil, "", fmt.Errorf("saving an image: %w", err)
		}
		name := cmp.Or(untrusted.Line(c.Redact(image.Name), maxImageName),
			fmt.Sprintf("image-%.3x.%s", sha256.Sum256(image.Data), path.Base(info.MIME)))
		saved = append(saved, event.Attachment{ID: id, MIME: info.MIME, Name: name})
		notes += fmt.Sprintf("[image %s, %dx%d]\n", name, info.Width, info.Height)
	}
	return saved, strings.TrimSpace(notes), nil
}

// imageState is what one agent knows about sending images.
type imageState struct {
	// fitted maps the IDs in the latest request to their scaled images. One that cannot be read has no data.
	fitted map[string]model.Image
	// limits maps a model's name to how many images its server has turned out to take in one request.
	limits map[string]int
}

// send makes one call to the model, with the images that the request names. No catalogue knows every model, so a
// request that fails because of its images is made again with only the newest, and then with none.
func (r *run) send(ctx context.Context, request model.Request, onText func(string)) (model.Reply, error) {
	messages := request.Messages
	count := countImages(messages...)
	limit, isKnown := r.images.limits[r.model.Name]
	if !isKnown && !r.model.Blind {
		limit = maxImagesSent
	}
	if err := r.images.load(ctx, r.cfg, messages); err != nil {
		return model.Reply{}, err
	}
	r.warnOfUnreadable(messages)
	for shown := min(limit, count); ; shown = min(shown-1, 1) {
		request.Messages = r.images.withImages(messages, count-shown)
		reply, err := r.model.Client.Complete(ctx, request, onText)
		if err != nil {
			r.chargeFailedCall(reply, r.contextTokens())
		}
		if err == nil && shown < count && (!isKnown || shown < limit) {
			r.limitImages(shown)
		}
		if err == nil || shown == 0 || !mayRefuseImages(err) {
			return reply, err
		}
	}
}

// mayRefuseImages reports whether a request might succeed without its images. Providers have no common error for that:
// Ollama and llama.cpp answer 500, OpenRouter 404, and a gateway with a limit on size 413.
func mayRefuseImages(err error) bool {
	f := fault.Of(err)
	text := strings.ToLower(err.Error())
	switch {
	case f.Kind == fault.RateLimited, errors.Is(err, model.ErrRefused):
		return false
	case errors.Is(err, model.ErrContextFull):
		return strings.Contains(text, "http 413")
	}
	return f.Kind == fault.Deterministic && !f.Widespread ||
		strings.Contains(text, "image") || strings.Contains(text, "multimodal")
}

// limitImages remembers how many images the model takes, and tells people.
func (r *run) limitImages(limit int) {
	if r.images.limits == nil {
		r.images.limits = map[string]int{}
	}
	r.images.limits[r.model.Name] = limit
	warning := "The model " + r.model.Name + " cannot see images, so it works without them. " +
		"Describe in words what they show, or choose a model that can see."
	if limit > 0 {
		warning = "The model " + r.model.Name + " refused several images at once, so it sees only the newest."
	}
	if warning != r.conv.imageWarning {
		r.record(event.SessionWarning{WarningType: event.WarningImages, Message: warning})
	}
}

// load reads and scales the messages' images, and forgets those that have left the conversation.
func (s *imageState) load(ctx context.Context, cfg *Config, messages []model.Message) error {
	fitted := map[string]model.Image{}
	for _, m := range messages {
		for _, image := range m.Images {
			known, isLoaded := s.fitted[image.ID]
			if !isLoaded && image.ID != "" && cfg.LoadAttachment != nil {
				data, err := cfg.LoadAttachment(ctx, image.ID)
				if err != nil && !errors.Is(err, fs.ErrNotExist) {
					return fmt.Errorf("loading an image: %w", err)
				}
				if data, info, err := picture.Fit(data); err == nil {
					known = model.Image{MIME: info.MIME, Data: data}
				}
			}
			fitted[image.ID] = known
		}
	}
	s.fitted = fitted
	return nil
}

// warnOfUnreadable tells people, once for each, of their images that cannot be decoded.
func (r *run) warnOfUnreadable(messages []model.Message) {
	for _, m := range messages {
		for _, image := range m.Images {
			if m.Role != model.RoleUser || image.ID == "" || r.images.fitted[image.ID].Data != nil {
				continue
			}
			warning := "The model works without " + cmp.Or(image.Name, "an attached image") +
				", which is damaged or is not PNG, JPEG, GIF or WebP. Attach another copy if it matters."
			if !slices.Contains(r.conv.unreadableWarnings, warning) {
				r.record(event.SessionWarning{WarningType: event.WarningUnreadableImage, Message: warning})
			}
		}
	}
}

// withImages returns the messages as the model gets them. A message's text comes before its images, so it ends with a
// line for each, in order, which names it or says why it is not sent. The oldest hidden images are not sent.
func (s *imageState) withImages(messages []model.Message, hidden int) []model.Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		sent := &messages[i]
		sent.Images = nil
		var notes []string
		for _, image := range m.Images {
			name := cmp.Or(image.Name, "without a name")
			switch {
			case image.ID == "":
				notes = append(notes, fmt.Sprintf(imageDropped, name))
				continue
			case hidden > 0:
				notes = append(notes, fmt.Sprintf(imageUnseen, name))
			case s.fitted[image.ID].Data == nil:
				notes = append(notes, fmt.Sprintf(imageUnreadable, name))
			default:
				sent.Images = append(sent.Images, s.fitted[image.ID])
				if m.Role == model.RoleUser { // A tool's result names its own images.
					notes = append(notes, fmt.Sprintf(imageShown, name, len(sent.Images)))
				}
			}
			hidden--
		}
		if len(notes) > 0 {
			sent.Text = paragraphs(sent.Text, strings.Join(notes, "\n"))
		}
	}
	return messages
}
