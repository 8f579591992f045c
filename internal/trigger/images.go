package trigger

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/github"
	"github.com/handoff/handoff/internal/picture"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

// imagesTimeout is how long all the images of one request may hold up its task.
const imagesTimeout = time.Minute

// quotedBody is something on GitHub that the agent is given, with its cleaned Markdown.
type quotedBody struct {
	body     github.Body
	markdown string
}

// quote cleans what a person wrote for the agent, and remembers it for attachImages.
func (s *issueSync) quote(body github.Body, markdown string) string {
	cleaned := s.clean(markdown)
	s.quoted = append(s.quoted, quotedBody{body, cleaned})
	return cleaned
}

// attachImages adds the images of the quoted bodies to the outcome's new task or message. An image that cannot be
// fetched does not stop the request: the agent and the requester are told.
func (s *issueSync) attachImages(ctx context.Context, outcome *store.Outcome) error {
	if draft := outcome.Start; draft != nil {
		images := s.fetchImages(ctx, *draft, outcome)
		draft.PromptAttachments = attachment.Of(images.files)
		draft.Prompt += images.note()
	}
	for id, fact := range outcome.Facts {
		received, isMessage := fact.(task.MessageReceived)
		if !isMessage {
			continue
		}
		t, err := s.reconciler.Store.Task(ctx, id)
		if err != nil {
			return err
		}
		images := s.fetchImages(ctx, t, outcome)
		received.Message.Attachments = attachment.Of(images.files)
		received.Message.Text += images.note()
		outcome.Facts[id] = received
	}
	return nil
}

// fetchImages gives the outcome the images for a task, and a reply if the requester must know of a problem.
func (s *issueSync) fetchImages(ctx context.Context, t task.Task, outcome *store.Outcome) *imageFetch {
	f := &imageFetch{sync: s, remaining: min(attachment.MaxFiles, task.MaxAttachments-len(t.Attachments))}
	timed, cancel := context.WithTimeout(ctx, imagesTimeout)
	defer cancel()
	// The request was quoted last. Its images matter most, should there be no room for all.
	for _, quoted := range slices.Backward(s.quoted) {
		f.fetchFrom(timed, quoted)
	}
	outcome.Files = f.files

	var reply string
	if len(f.files) > 0 {
		reply = untrusted.Inert(s.reconciler.Tasks.WhyImagesGoUnseen(ctx, t))
	}
	if f.missed > 0 {
		reply += fmt.Sprintf(" The agent goes without %s that Handoff could not attach. The task's page says why, "+
			"and you can attach files there.", task.Count(f.missed, "image"))
	}
	if reply != "" {
		outcome.Acknowledgement = &store.Acknowledgement{Reply: strings.TrimSpace(reply)}
	}
	return f
}

// imageFetch collects the images of one request.
type imageFetch struct {
	sync *issueSync
	// remaining is how many more images may be tried.
	remaining int
	seen      []string
	files     []attachment.File
	// problems say why each other image was left out. missed counts those among them that are on GitHub.
	problems []string
	missed   int
}

func (f *imageFetch) fetchFrom(ctx context.Context, quoted quotedBody) {
	var signed []string
	var isRendered bool
	for _, address := range imagesInMarkdown(quoted.markdown) {
		if slices.Contains(f.seen, address) {
			continue
		}
		f.seen = append(f.seen, address)
		if !f.sync.client.ServesImage(address) {
			f.leaveOut(address, github.ErrForeignHost)
			continue
		}
		if !isRendered && f.remaining > 0 {
			// If this fails, the address itself may still work, and otherwise its own error is reported.
			html, _ := f.sync.client.Rendered(ctx, f.sync.ref.Repo, quoted.body)
			signed = imagesInHTML(html)
			isRendered = true
		}
		if err := f.fetch(ctx, address, signedAddressOf(address, signed)); err != nil {
			f.leaveOut(address, err)
			f.missed++
		}
	}
}

// fetch names the image after its address in the text, so that the agent can tell which is which.
func (f *imageFetch) fetch(ctx context.Context, address, from string) error {
	if f.remaining <= 0 {
		return errors.New("there are too many attachments")
	}
	f.remaining--
	data, err := f.sync.client.Image(ctx, f.sync.ref.Repo, from, attachment.MaxBytes+1)
	if err != nil {
		return err
	}
	image, err := picture.Inspect(data)
	if err != nil {
		return err
	}
	name := path.Base(withoutQuery(address))
	if path.Ext(name) == "" {
		name += "." + path.Base(image.MIME)
	}
	files, err := attachment.Accept([]attachment.Upload{{Name: name, Data: data}}, f.sync.mask)
	f.files = append(f.files, files...)
	return err
}

func (f *imageFetch) leaveOut(address string, why error) {
	if len(f.problems) < attachment.MaxFiles {
		f.problems = append(
			f.problems,
			untrusted.Line(withoutQuery(address), 200)+": "+untrusted.Line(why.Error(), 200),
		)
	}
}

// note returns what to add to the text for the agent, so that it does not guess what a missing image shows.
func (f *imageFetch) note() string {
	if len(f.problems) == 0 {
		return ""
	}
	return separator + "Handoff did not attach these images:\n\n" +
		untrusted.Fence(f.sync.mask(strings.Join(f.problems, "\n")))
}
