package pages

import (
	"net/url"
	"slices"

	"github.com/gin-gonic/gin"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/delegate"
	"github.com/handoff/handoff/internal/event"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/task"
)

// attachmentLink is a file that a person sent, as a page shows it.
type attachmentLink struct {
	event.Attachment
	Address string
}

func attachedTo(taskID string, attachments []event.Attachment) (links []attachmentLink) {
	for _, a := range attachments {
		links = append(links, attachmentLink{a, "/tasks/" + taskID + "/attachments/" + url.PathEscape(a.ID)})
	}
	return links
}

// attachmentLimits lets the page's script refuse a file before it is sent.
func attachmentLimits() map[string]int {
	return map[string]int{
		"Files":     attachment.MaxFiles,
		"Bytes":     attachment.MaxBytes,
		"Megabytes": attachment.MaxBytes >> 20,
		"Text":      delegate.MaxPromptLength,
	}
}

// keptAttachments returns those of a task's first attachments that the form for its copy has ticked.
func keptAttachments(c *gin.Context, db *store.Store, original task.Task) (kept []attachment.Upload, _ error) {
	for _, a := range original.PromptAttachments {
		if !slices.Contains(c.PostFormArray("keep"), a.ID) {
			continue
		}
		stored, err := db.Attachment(c.Request.Context(), original.ID, a.ID)
		if err != nil {
			return nil, err
		}
		kept = append(kept, attachment.Upload{Name: a.Name, Data: stored.Data})
	}
	return kept, nil
}
