package session

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/picture"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/internal/untrusted"
)

const (
	maxCitedPictures = 20
	maxCaptionLength = 200
)

var imageExtensions = []string{".png", ".jpg", ".jpeg", ".gif", ".webp"}

// citedPictures stores the pictures that a summary cites. It returns the summary with their captions in place of their
// paths, which mean nothing in a commit message or a pull request.
func (s *session) citedPictures(ctx context.Context, summary string) (_ string, cited []task.Picture, err error) {
	tried := 0
	summary = untrusted.ReplaceLinks(summary, func(link untrusted.Link) string {
		file := pictureFile(link)
		if file == "" || err != nil {
			return ""
		}
		var id string
		tried++
		if tried <= maxCitedPictures {
			id, err = s.findPicture(ctx, file)
		}
		caption := untrusted.Line(cmp.Or(strings.TrimSpace(link.Text), path.Base(file)), maxCaptionLength)
		if id == "" {
			return "(Missing picture: " + caption + ")"
		}
		cited = append(cited, task.Picture{ID: id, Caption: caption})
		return "(Picture: " + caption + ")"
	})
	return summary, cited, err
}

// checkPictures is the agent's Config.CheckAnswer. It names the cited pictures that do not exist.
func (s *session) checkPictures(ctx context.Context, summary string) (string, error) {
	var files, missing []string
	untrusted.ReplaceLinks(s.mask(summary), func(link untrusted.Link) string {
		if file := pictureFile(link); file != "" && len(files) < maxCitedPictures {
			files = append(files, file)
		}
		return ""
	})
	for _, file := range files {
		id, err := s.findPicture(ctx, file)
		if err != nil {
			return "", fmt.Errorf("looking for the summary's pictures: %w", err)
		}
		if id == "" {
			missing = append(missing, file)
		}
	}
	if len(missing) == 0 {
		return "", nil
	}
	return fmt.Sprintf("Your answer cites pictures that do not exist: %.200q. Correct each path, or leave it out.",
		missing), nil
}

// pictureFile returns the path of the picture that a link cites, or "" for any other link.
func pictureFile(link untrusted.Link) string {
	file := localFile(link.Destination)
	if link.IsImage || slices.Contains(imageExtensions, strings.ToLower(path.Ext(file))) {
		return file
	}
	return ""
}

// localFile returns the path that a link's destination names, or "" for a web address.
func localFile(destination string) string {
	address, err := url.Parse(destination)
	switch {
	case err != nil:
		return destination
	case address.Host != "":
		return ""
	}
	return address.Path // Models also write file: and sandbox: before a path.
}

// findPicture returns the ID of the attachment that has a file's picture, or "" if there is none. The file as it is now
// comes first. The log has the pictures of earlier sandboxes, and those that people sent.
func (s *session) findPicture(ctx context.Context, file string) (string, error) {
	data := s.readFile(ctx, file, picture.MaxBytes)
	if info, err := picture.Inspect(data); err == nil {
		return s.lease.SaveAttachment(ctx, info.MIME, data)
	}
	timeline, err := readTimeline(ctx, s.runner.Store, s.task.ID)
	if err != nil {
		return "", err
	}
	var exact, byName string
	consider := func(attachments []event.Attachment) {
		for _, a := range attachments {
			switch {
			case !picture.IsType(a.MIME):
			case a.Name == file:
				exact = a.ID
			case a.Name != "" && (endsIn(a.Name, file) || endsIn(file, a.Name)):
				byName = a.ID
			}
		}
	}
	err = s.runner.Store.EachEvent(ctx, s.task.ID, func(e event.Event) {
		if timeline.Includes(e.Seq) && !e.FromSecondOpinion() {
			event.On(e, func(p event.ToolComplete) { consider(p.Attachments) })
			event.On(e, func(p event.UserMessage) { consider(p.Attachments) })
		}
	}, event.ToolComplete{}.EventType(), event.UserMessage{}.EventType())
	return cmp.Or(exact, byName), err
}

// endsIn reports whether a path's last elements are those of another. The agent cites a screenshot by the name that it
// chose, which is the end of the file's path.
func endsIn(whole, end string) bool {
	return strings.HasSuffix(path.Clean("/"+whole), path.Clean("/"+end))
}

// readFile returns a file from the sandbox, or nil if it cannot be read or has more than limit bytes.
func (s *session) readFile(ctx context.Context, file string, limit int) []byte {
	if s.workspace == nil {
		return nil
	}
	const script = `[ -f "$1" ] && head -c "$2" < "$1"`
	output, exit, err := s.runScript(ctx, limit+1, nil, script, file, strconv.Itoa(limit+1))
	if err != nil || exit.Code != 0 || len(output) > limit {
		return nil
	}
	return output
}
