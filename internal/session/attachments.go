package session

import (
	"context"
	"fmt"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/event"
)

// placeAttachments writes those of the attachments into the workspace that it does not have yet.
func (s *session) placeAttachments(ctx context.Context, attachments []event.Attachment) error {
	folder, _ := s.workspace.Attachments()
	for _, a := range attachments {
		if folder.Has(a) {
			continue
		}
		stored, err := s.runner.Store.Attachment(ctx, s.lease.Subject, a.ID)
		if err != nil {
			return err
		}
		if err := folder.Write(attachment.File{Attachment: a, Data: stored.Data}); err != nil {
			return fmt.Errorf("saving the attachment %s: %w", a.Name, err)
		}
	}
	return nil
}

// readInbox moves the unread messages into the log, and gives the agent their attachments.
func (s *session) readInbox(ctx context.Context) ([]event.Event, error) {
	_, inside := s.workspace.Attachments()
	messages, err := s.lease.ReadInbox(ctx, inside)
	if err != nil {
		return nil, err
	}
	var attachments []event.Attachment
	for _, e := range messages {
		event.On(e, func(message event.UserMessage) { attachments = append(attachments, message.Attachments...) })
	}
	return messages, s.placeAttachments(ctx, attachments)
}

// describeAttachments is for the briefing, which outlasts a compaction.
func (s *session) describeAttachments() string {
	if len(s.task.Attachments) == 0 {
		return ""
	}
	_, inside := s.workspace.Attachments()
	return fmt.Sprintf("The files that people attached are below %s, which is read-only. ", inside)
}
