package store

import (
	"context"

	"gorm.io/gorm/clause"

	"github.com/handoff/handoff/internal/task"
)

// GeneratedFiles has the changed paths that the repository declares to be generated, or not to be.
type GeneratedFiles map[string]bool

type generatedFilesRow struct {
	TaskID string         `gorm:"primaryKey"`
	Paths  GeneratedFiles `gorm:"serializer:json"`
}

func (generatedFilesRow) TableName() string { return "generated_files" }

func (tx *transaction) saveGeneratedFiles(taskID string, files GeneratedFiles) error {
	if files == nil {
		return nil
	}
	return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&generatedFilesRow{taskID, files}).Error
}

// GeneratedFiles returns what was declared of the files of a task's last inspected commit.
func (s *Store) GeneratedFiles(ctx context.Context, taskID string) (GeneratedFiles, error) {
	var row generatedFilesRow
	err := s.read(ctx).Where("task_id = ?", taskID).Limit(1).Find(&row).Error
	return row.Paths, err
}

type viewedFileRow struct {
	TaskID  string
	UserID  int64
	Version string
}

func (viewedFileRow) TableName() string { return "viewed_files" }

// ViewedFiles returns the set of the file versions that a person has marked as viewed in a task.
func (s *Store) ViewedFiles(ctx context.Context, taskID string, userID int64) (map[string]bool, error) {
	var rows []viewedFileRow
	err := s.read(ctx).Where("task_id = ? AND user_id = ?", taskID, userID).Find(&rows).Error
	viewed := make(map[string]bool, len(rows))
	for _, row := range rows {
		viewed[row.Version] = true
	}
	return viewed, err
}

// ViewedMark says whether a person has viewed a version of the file at Path.
type ViewedMark struct {
	UserID        int64
	Path, Version string
	Viewed        bool
}

// SaveViewedMark sets or clears a mark. Repeating it changes nothing.
func (s *Store) SaveViewedMark(ctx context.Context, t task.Task, mark ViewedMark) error {
	return s.write(ctx, func(tx *transaction) error {
		row := viewedFileRow{t.ID, mark.UserID, mark.Version}
		action := task.Action{Name: "review.file_viewed", Detail: mark.Path}
		result := tx.DB
		if mark.Viewed {
			result = result.Clauses(clause.OnConflict{DoNothing: true}).Create(&row)
		} else {
			action.Name = "review.file_unviewed"
			result = result.Where(&row).Delete(&viewedFileRow{})
		}
		if result.RowsAffected > 0 {
			tx.auditTask(t, action)
		}
		return result.Error
	})
}
