package api

import (
	"context"

	"github.com/handoff/handoff/internal/task"
	"github.com/handoff/handoff/web/internal/httpx"
)

type unreadMessage struct {
	ID     string `json:"id"`
	Author string `json:"author"`
	Text   string `json:"text"`
}

type withdrawal struct {
	MessageID string `json:"message_id" doc:"From the task's unread_messages"`
}

func unreadMessagesOf(t task.Task) []unreadMessage {
	messages := []unreadMessage{}
	for _, message := range t.Inbox {
		if message.Sending != nil {
			messages = append(messages, unreadMessage{message.Sending.ID, message.Author, message.Text})
		}
	}
	return messages
}

func (h *handlers) withdrawMessage(ctx context.Context, in *struct {
	TaskPath
	Body withdrawal
}) (task.Task, error) {
	return h.tasks.WithdrawMessage(ctx, httpx.VisitorIn(ctx).User, in.ID, in.Body.MessageID)
}
