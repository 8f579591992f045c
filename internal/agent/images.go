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

// What the model reads in place of an image.
const (
	imageDropped    = "[An older image was removed here to save space.]"
	imageUnseen     = "[An image is here, but you cannot see it. Do not guess what it shows: say so if it matters.]"
	imageUnreadable = "[An image is here, but it cannot be read.]"
)

const maxImageName = 300

// imagesOf returns the attachments that are images, without their data. A conversation holds only their IDs.
func imagesOf(attachments []event.Attachment) (images []model.Image) {
	for _, attachment := range attachments {
		if picture.IsType(attachment.MIME) {
			images = append(images, model.Image{ID: attachment.ID})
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
		if err == nil && c.SaveImage == nil {
			err = errors.New("this session keeps no images")
		}
		if err != nil {
			notes += fmt.Sprintf("[image left out: %v]\n", err)
			continue
		}
		id, err := c.SaveImage(ctx, info.MIME, image.Data)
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

// sight is what one agent knows about sending images.
type sight struct {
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
	limit, isKnown := r.sight.limits[r.model.Name]
	if !isKnown && !r.model.Blind {
		limit = maxImagesSent
	}
	if err := r.sight.load(ctx, r.cfg, messages); err != nil {
		return model.Reply{}, err
	}
	for shown := min(limit, count); ; shown = min(shown-1, 1) {
		request.Messages = r.sight.withImages(messages, count-shown)
		reply, err := r.model.Client.Complete(ctx, request, onText)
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
	if r.sight.limits == nil {
		r.sight.limits = map[string]int{}
	}
	r.sight.limits[r.model.Name] = limit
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
func (s *sight) load(ctx context.Context, cfg *Config, messages []model.Message) error {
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

// withImages returns the messages as the model gets them, with a sentence for each image that is not sent. The oldest
// hidden images are among those.
func (s *sight) withImages(messages []model.Message, hidden int) []model.Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		sent := &messages[i]
		sent.Images = nil
		for _, image := range m.Images {
			switch {
			case image.ID == "":
				sent.Text = paragraphs(sent.Text, imageDropped)
				continue
			case hidden > 0:
				sent.Text = paragraphs(sent.Text, imageUnseen)
			case s.fitted[image.ID].Data == nil:
				sent.Text = paragraphs(sent.Text, imageUnreadable)
			default:
				sent.Images = append(sent.Images, s.fitted[image.ID])
			}
			hidden--
		}
	}
	return messages
}
