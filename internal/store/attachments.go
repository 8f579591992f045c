package store

import (
	"context"
	"fmt"

	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/attachment"
	"github.com/handoff/handoff/internal/task"
)

// Attachment is a file that a person sent or a tool returned.
type Attachment struct {
	TaskID, ID string
	// MIME is not verified if a tool reported it.
	MIME string `gorm:"column:mime"`
	Data []byte
}

// SaveAttachment stores a file with the lease's task. The same bytes get the same ID, and are stored once.
func (l *Lease) SaveAttachment(ctx context.Context, mime string, data []byte) (id string, err error) {
	if !storable(mime) {
		mime = ""
	}
	row := Attachment{TaskID: l.Subject, ID: attachment.ID(data), MIME: mime, Data: notNull(data)}
	return row.ID, l.write(ctx, func(tx *transaction, _ task.Task) error {
		return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&row).Error
	})
}

// attach stores the files of a person's message. One that the task has already is left as it is.
func (tx *transaction) attach(taskID string, files []attachment.File) error {
	for _, file := range files {
		row := Attachment{TaskID: taskID, ID: file.ID, MIME: file.MIME, Data: notNull(file.Data)}
		if err := tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&row).Error; err != nil {
			return fmt.Errorf("storing the attachment %s: %w", file.Name, err)
		}
	}
	return nil
}

// Attachment returns one of a task's attachments.
func (s *Store) Attachment(ctx context.Context, taskID, id string) (stored Attachment, err error) {
	err = ErrNotFound
	if storable(taskID) {
		err = takeByID(s.read(ctx).Where("task_id = ?", taskID), &stored, id)
	}
	if err != nil {
		return stored, fmt.Errorf("the attachment %.60q: %w", id, err)
	}
	return stored, nil
}
