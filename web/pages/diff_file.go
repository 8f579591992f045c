package pages

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/patch"
	"github.com/handoff/handoff/internal/review"
	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

type diffFile struct {
	patch.File
	// Folded means that the file's rows load on request, and Cut that it has more than can be shown.
	Folded, Cut                bool
	Generated, Viewed, Flagged bool
	// Split means that old and new lines stand side by side.
	Split bool
	// IsOpen is false for a viewed file that has no flag. It starts as its heading alone.
	IsOpen bool
	// CRLF means that every line ends in a carriage return, which is then said once and not shown.
	CRLF bool
	Rows []diffRow
	// Findings, Threads and Flags are those that are not shown at one of Rows.
	Findings []shownFinding
	Threads  []*threadView
	Flags    []task.Flag

	// links is nil for a diff that is not stored, such as a rewind's preview.
	links *fileLinks
}

// anchorOf returns the HTML ID of a file's element. It is a hash, because a path can hold any character.
func anchorOf(path string) string { return fmt.Sprintf("file-%.8x", sha256.Sum256([]byte(path))) }

// Anchor returns the HTML ID of the file's element.
func (f diffFile) Anchor() string { return anchorOf(f.Path) }

// fileLinks says which of a task's diffs a request about one file refers to.
type fileLinks struct {
	taskID string
	query  url.Values
}

// Address returns the address of the file's "lines", "image" or "viewed" mark. It stops working if the file changes.
func (f diffFile) Address(what string) string {
	address := "/tasks/" + f.links.taskID + "/files/" + what + "?file=" + f.Version()
	if len(f.links.query) > 0 {
		address += "&" + f.links.query.Encode()
	}
	return address
}

var imageExtensions = []string{".png", ".jpg", ".jpeg", ".gif", ".webp"}

// imageSide is an image before or after its change.
type imageSide struct{ Label, Address string }

// Images returns the sides to show of a file that is named like an image.
func (f diffFile) Images() (sides []imageSide) {
	if !f.Binary || f.links == nil || !slices.Contains(imageExtensions, strings.ToLower(path.Ext(f.Path))) {
		return nil
	}
	if f.OldBlob != "" {
		sides = append(sides, imageSide{"Before", f.Address("image") + "&side=LEFT"})
	}
	if f.NewBlob != "" {
		sides = append(sides, imageSide{"After", f.Address("image") + "&side=RIGHT"})
	}
	return sides
}

// diffOptionsOf returns how "Files changed" shows a task's changes to the visitor.
func (h *reviewHandlers) diffOptionsOf(c *gin.Context, t task.Task, shown review.Range) (diffOptions, error) {
	ctx := c.Request.Context()
	options := diffOptions{
		Split: h.wantsSplit(c), flags: t.Flags, findings: openFindingsOf(t), links: &fileLinks{t.ID, queryOf(shown)},
	}
	if shown.Until != "" { // A finding's line number holds only in the commit that it was placed in.
		for i, finding := range options.findings {
			options.findings[i].Outdated = finding.LocatedIn() != shown.Until
		}
	}
	var err error
	options.generated, err = h.store.GeneratedFiles(ctx, t.ID)
	if err != nil || !httpx.VisitorOf(c).CanWrite() {
		return options, err
	}
	options.viewed, err = h.store.ViewedFiles(ctx, t.ID, httpx.VisitorOf(c).ID)
	return options, err
}

func (h *reviewHandlers) routeFileActions(routes *httpx.Routes) {
	routes.Get("/tasks/:id/files/lines", httpx.TaskReader, refusingInPlainText(h.showHiddenLines))
	routes.Get("/tasks/:id/files/image", httpx.TaskReader, refusingInPlainText(h.showImage))
	routes.Post("/tasks/:id/files/viewed", httpx.TaskWriter, refusingInPlainText(h.markViewed))
}

// refusingInPlainText wraps a handler that the page's script calls, which shows a refusal where it happened.
func refusingInPlainText(handle func(*gin.Context) error) func(*gin.Context) error {
	return func(c *gin.Context) error {
		if err := handle(c); err != nil {
			p := httpx.ProblemOf(err)
			c.String(p.Status, "%s", p.Message)
		}
		return nil
	}
}

// changedFile returns the file that an Address names.
func (h *reviewHandlers) changedFile(c *gin.Context) (review.ChangedFile, error) {
	ctx := c.Request.Context()
	t, err := h.store.Task(ctx, c.Param("id"))
	if err != nil {
		return review.ChangedFile{}, err
	}
	changes, err := h.review.Changes(ctx, httpx.VisitorOf(c).User, t, rangeOf(c))
	if err != nil {
		return review.ChangedFile{}, err
	}
	return review.FileOf(t, changes.Diff, c.Query("file"))
}

func (h *reviewHandlers) showImage(c *gin.Context) error {
	file, err := h.changedFile(c)
	if err != nil {
		return err
	}
	data, mime, err := h.review.Image(c.Request.Context(), file, c.Query("side") == "LEFT")
	if err != nil {
		return err
	}
	// Without the cache, each live update of the diff would load its images again.
	c.Header("Cache-Control", "private, max-age=600")
	c.Data(http.StatusOK, mime, data)
	return nil
}

func (h *reviewHandlers) markViewed(c *gin.Context) error {
	file, err := h.changedFile(c)
	if err != nil {
		return err
	}
	err = h.review.MarkViewed(c.Request.Context(), httpx.VisitorOf(c).User, file, c.PostForm("viewed") == "true")
	if err != nil {
		return err
	}
	c.Status(http.StatusNoContent)
	return nil
}
