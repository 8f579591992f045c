package store

import (
	"context"

	"gorm.io/gorm/clause"
)

// gitStateRow is the newest state of an agent's git repository.
type gitStateRow struct {
	TaskID  string `gorm:"primaryKey"`
	Rewound bool
	Sealed  string
}

func (gitStateRow) TableName() string { return "git_states" }

func gitStateLabel(taskID string) string { return "git state of task " + taskID }

// GitState returns the newest Progress.GitState of a task, or nil. rewound means that a rewind has changed the task's
// files since.
func (s *Store) GitState(ctx context.Context, taskID string) (state []byte, rewound bool, err error) {
	var row gitStateRow
	if err := s.read(ctx).Where("task_id = ?", taskID).Limit(1).Find(&row).Error; err != nil || row.Sealed == "" {
		return nil, false, err
	}
	state, err = s.box.Open(gitStateLabel(taskID), row.Sealed)
	return state, row.Rewound, err
}

func (l *Lease) saveGitState(tx *transaction, state []byte) error {
	if state == nil {
		return nil
	}
	row := gitStateRow{TaskID: l.Subject, Sealed: l.store.box.Seal(gitStateLabel(l.Subject), state)}
	return tx.Clauses(clause.OnConflict{UpdateAll: true}).Create(&row).Error
}

func (tx *transaction) markGitStateRewound(taskID string) error {
	return tx.Model(&gitStateRow{}).Where("task_id = ?", taskID).Update("rewound", true).Error
}
